// The printers: of values, descriptors and grids, and of tensors, graphs and code.
#pragma once
#include <weft/view/graph.hpp>
#include <weft/view/inspect.hpp>
#include <weft/view/tensors.hpp>
#include <weft/view/values.hpp>
