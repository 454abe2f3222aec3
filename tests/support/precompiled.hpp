// What nearly every suite includes, compiled once.
#include <weft/weft.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <random>
