# Instrumented builds, for tests.

set(SANDKEEP_SANITIZE "" CACHE STRING "address (with undefined behaviour and libFuzzer), or thread")
if(NOT SANDKEEP_SANITIZE)
  return()
elseif(SANDKEEP_SANITIZE STREQUAL address)
  add_compile_options(-fsanitize=address,undefined,float-cast-overflow,fuzzer-no-link
                      -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
elseif(SANDKEEP_SANITIZE STREQUAL thread)
  add_compile_options(-fsanitize=thread)
  add_link_options(-fsanitize=thread)
else()
  message(FATAL_ERROR "SANDKEEP_SANITIZE is address or thread, not ${SANDKEEP_SANITIZE}.")
endif()

add_compile_options(-gline-tables-only -fno-omit-frame-pointer)
# Asio would otherwise recycle coroutine frames and handlers, hiding any use of a freed one.
add_compile_definitions(BOOST_ASIO_DISABLE_AWAITABLE_FRAME_RECYCLING
                        BOOST_ASIO_DISABLE_SMALL_BLOCK_RECYCLING)
