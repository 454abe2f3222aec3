// Layers, losses and optimisers, all written in the language itself.
#pragma once
#include <weft/nn/activations.hpp>
#include <weft/nn/dense.hpp>
#include <weft/nn/losses.hpp>
#include <weft/nn/optimisers.hpp>
#include <weft/weft.hpp>
