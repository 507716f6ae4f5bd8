// The compiled part of Asio's TLS, built once here for this layer and those above it.

#include <boost/asio/ssl/impl/src.hpp>
