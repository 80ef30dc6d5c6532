# find_package(tilefold CONFIG REQUIRED), then link tilefold::dsp, tilefold::acl, or the acl libraries one by one.
get_filename_component(tilefold_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT TARGET tilefold::dsp)
  add_library(tilefold::dsp STATIC IMPORTED)
  # -u links the core's start-up code even into a program that calls none of the functions.
  # A tail call would leave no trace of its own line for a warning to name.
  set_target_properties(tilefold::dsp PROPERTIES
    IMPORTED_LOCATION "${tilefold_PREFIX}/lib64/libtilefold_dsp.a"
    INTERFACE_INCLUDE_DIRECTORIES "${tilefold_PREFIX}/include"
    INTERFACE_COMPILE_OPTIONS "-fno-optimize-sibling-calls"
    INTERFACE_LINK_LIBRARIES "-Wl,-u,get_core_id;-pthread")
endif()

# An SDK written with --dsp-only has no acl libraries.
if(NOT TARGET tilefold::acl AND EXISTS "${tilefold_PREFIX}/lib64/libascendcl.so")
  foreach(tilefold_library ascendcl nnopbase opapi runtime ascend_hal)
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
