// Arrays in files, and arrays shared with other libraries.
// Loading converts to the type asked for and gives output axes. Saving is atomic.
#pragma once
#include <weft/io/checkpoint.hpp>
#include <weft/io/dlpack.hpp>
#include <weft/io/idx.hpp>
#include <weft/io/numpy.hpp>
#include <weft/io/parameters.hpp>
#include <weft/io/safetensors.hpp>
