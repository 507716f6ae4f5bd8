// The compiled parts of Asio and fmt, built once here. The agent is a static program, and
// distributions ship fmt as a shared library only.

#include <boost/asio/impl/src.hpp>
#include <fmt/format-inl.h>
