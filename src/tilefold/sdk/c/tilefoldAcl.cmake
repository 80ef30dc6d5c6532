# An SDK written with --dsp-only has no acl libraries.
if(NOT TARGET tilefold::acl AND EXISTS "${tilefold_PREFIX}/lib64/libascendcl.so")
  foreach(tilefold_library ascendcl nnopbase opapi runtime ascend_hal)
    add_library(tilefold::${tilefold_library} SHARED IMPORTED)
    set_target_properties(tilefold::${tilefold_library} PROPERTIES
      IMPORTED_LOCATION "${tilefold_PREFIX}/lib64/lib${tilefold_library}.so"
      IMPORTED_SONAME "lib${tilefold_library}.so"
      INTERFACE_INCLUDE_DIRECTORIES "${tilefold_PREFIX}/include")
  endforeach()
  # These flags report the program's accesses to pinned memory. Set tilefold_CHECK_ACCESSES to OFF to do without.
  if(NOT DEFINED tilefold_CHECK_ACCESSES OR tilefold_CHECK_ACCESSES)
    file(STRINGS "${tilefold_PREFIX}/lib64/tilefold_compile.flags" tilefold_compile_flags)
    file(STRINGS "${tilefold_PREFIX}/lib64/tilefold_link.flags" tilefold_link_flags)
    set_target_properties(tilefold::ascendcl PROPERTIES
      INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:C,CXX>:${tilefold_compile_flags}>"
      INTERFACE_LINK_OPTIONS "${tilefold_link_flags}")
  endif()
  add_library(tilefold::acl INTERFACE IMPORTED)
  set_target_properties(tilefold::acl PROPERTIES
    INTERFACE_LINK_LIBRARIES "tilefold::opapi;tilefold::nnopbase;tilefold::ascendcl")
endif()
