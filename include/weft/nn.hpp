// Layers, losses and optimisers, all written in the language itself.
#pragma once
#include <weft/nn/activations.hpp>
#include <weft/nn/attend.hpp>
#include <weft/nn/attention.hpp>
#include <weft/nn/batches.hpp>
#include <weft/nn/cache.hpp>
#include <weft/nn/convolution.hpp>
#include <weft/nn/dense.hpp>
#include <weft/nn/gradients.hpp>
#include <weft/nn/layer.hpp>
#include <weft/nn/losses.hpp>
#include <weft/nn/norms.hpp>
#include <weft/nn/optimisers.hpp>
#include <weft/nn/pass.hpp>
#include <weft/nn/recurrent.hpp>
#include <weft/nn/schedules.hpp>
#include <weft/weft.hpp>
