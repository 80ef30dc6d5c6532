if(NOT TARGET tilefold::dsp)
  add_library(tilefold::dsp STATIC IMPORTED)
  # The two files of flags make the program report its accesses to tilefold's checks.
  # -u links the core's start-up code even into a program that calls none of the functions.
  set_target_properties(tilefold::dsp PROPERTIES
    IMPORTED_LOCATION "${tilefold_PREFIX}/lib64/libtilefold_dsp.a"
    INTERFACE_INCLUDE_DIRECTORIES "${tilefold_PREFIX}/include"
    INTERFACE_COMPILE_OPTIONS "@${tilefold_PREFIX}/lib64/tilefold_compile.flags"
    INTERFACE_LINK_OPTIONS "@${tilefold_PREFIX}/lib64/tilefold_link.flags"
    INTERFACE_LINK_LIBRARIES "-Wl,-u,get_core_id;-pthread")
endif()
