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
