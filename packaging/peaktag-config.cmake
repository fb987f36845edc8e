# find_package(peaktag) gives the target peaktag::peaktag.
get_filename_component(_peaktag_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
if(NOT TARGET peaktag::peaktag)
  add_library(peaktag::peaktag SHARED IMPORTED)
  set_target_properties(peaktag::peaktag PROPERTIES
    IMPORTED_LOCATION "${_peaktag_prefix}/lib/libpeaktag.so.0"
    IMPORTED_SONAME libpeaktag.so.0
    INTERFACE_INCLUDE_DIRECTORIES "${_peaktag_prefix}/include")
endif()
unset(_peaktag_prefix)
