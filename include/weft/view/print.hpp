// The printers of arrays: values, descriptors and grids.
#pragma once
#include <weft/view/inspect.hpp>
#include <weft/view/values.hpp>
