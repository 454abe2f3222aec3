#include <weft/nn/gradients.hpp>
#include <weft/weft.hpp>
#include "dsl/nn/parameters.hpp"

namespace weft::nn {

using detail::NodeRef;

Code zero_gradients(ParameterList params, Where where) {
  Code code;
  for (const NodeRef& p : detail::distinct_parameters(params, where)) {
    code += guarded(assign<"=:">(detail::written_as<float>(gradient_node(p, where)), 0, where), p,
                    detail::Guard::may_have_gradient);
  }
  return code;
}

Tensor<double> gradient_norm(ParameterList params, Where where) {
  Tensor<double> total = constant(scalar(0.0), where);
  for (const NodeRef& p : detail::distinct_parameters(params, where)) {
    const Tensor<double> squares = in_precise_type(*p, [&]<class T>(T /*type*/) {
      const Tensor<T> gradient = detail::read_as<T>(gradient_node(p, where), where);
      if constexpr (is_complex(detail::type_of<T>)) {
        return Tensor<double>(sum(pow(abs(gradient), 2)), where);
      } else {
        return Tensor<double>(sum(pow(gradient, 2)), where);
      }
    });
    total = {total + if_current(p, squares, where), where};
  }
  return {sqrt(total), where};
}

Code clip_gradient_norm(ParameterList params, double limit, Where where) {
  if (!(limit >= 0)) detail::fail_at(where, "clip_gradient_norm: the limit must be at least 0");
  const Tensor<double> exact(minimum(limit / (gradient_norm(params, where) + 1e-6), 1), where);
  const Tensor<float> rounded(cast<float>(exact), where);
  Code code;
  for (const NodeRef& p : detail::distinct_parameters(params, where)) {
    const bool is_double = real_part(p->type) == detail::Type::f64;
    const auto scale = detail::written_as<double>(is_double ? node_of(exact) : node_of(rounded));
    code +=
        guarded(assign<"=*">(detail::written_as<double>(gradient_node(p, where)), scale, where), p);
  }
  return code;
}

Code clip_gradient_values(ParameterList params, double limit, Where where) {
  if (!(limit >= 0)) detail::fail_at(where, "clip_gradient_values: the limit must be at least 0");
  Code code;
  for (const NodeRef& p : detail::distinct_parameters(params, where)) {
    code += in_precise_type(*p, [&]<class T>(T /*type*/) -> Code {
      if constexpr (is_complex(detail::type_of<T>)) {
        detail::fail_at(where, "{} is complex, so its values have no order; use clip_gradient_norm",
                        p->name());
      } else {
        const NodeRef gradient = gradient_node(p, where);
        const auto clipped = minimum(maximum(detail::read_as<T>(gradient, where), -limit), limit);
        return guarded(assign<"=:">(detail::written_as<T>(gradient), clipped, where), p);
      }
    });
  }
  return code;
}

}  // namespace weft::nn
