# find_package(tilefold CONFIG REQUIRED), then link tilefold::acl, or the three libraries one by one.
get_filename_component(tilefold_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT TARGET tilefold::acl)
  foreach(tilefold_library ascendcl nnopbase opapi)
    add_library(tilefold::${tilefold_library} SHARED IMPORTED)
    set_target_properties(tilefold::${tilefold_library} PROPERTIES
      IMPORTED_LOCATION "${tilefold_PREFIX}/lib64/lib${tilefold_library}.so"
      IMPORTED_SONAME "lib${tilefold_library}.so"
      INTERFACE_INCLUDE_DIRECTORIES "${tilefold_PREFIX}/include")
  endforeach()
  add_library(tilefold::acl INTERFACE IMPORTED)
  set_target_properties(tilefold::acl PROPERTIES
    INTERFACE_LINK_LIBRARIES "tilefold::opapi;tilefold::nnopbase;tilefold::ascendcl")
endif()
