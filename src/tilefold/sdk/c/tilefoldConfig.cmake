# find_package(tilefold CONFIG REQUIRED), then link tilefold::dsp, tilefold::acl, or the acl libraries one by one.
get_filename_component(tilefold_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

include("${CMAKE_CURRENT_LIST_DIR}/tilefoldDsp.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/tilefoldAcl.cmake")
