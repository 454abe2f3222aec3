// Solvers, factorisations and Fourier transforms.
#pragma once
#include <weft/linalg/factorisations.hpp>
#include <weft/linalg/fourier.hpp>
#include <weft/linalg/solvers.hpp>
#include <weft/weft.hpp>
