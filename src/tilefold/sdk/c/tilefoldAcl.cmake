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
