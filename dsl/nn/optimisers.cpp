#include <weft/nn/optimisers.hpp>
#include "dsl/nn/parameters.hpp"

namespace weft::detail {
namespace {

/// Builds the update of one parameter, in a type that is at least as precise as `float`.
template <class T>
class Update {
 public:
  Update(const NodeRef& parameter, double added_decay, Where where)
      : value(read_as<T>(parameter, where)),
        gradient(read_as<T>(gradient_node(parameter, where), where)),
        parameter_(parameter),
        where_(where) {
    if (parameter->type != type_of<T>) {
      // A narrow parameter would lose small steps to rounding, so it follows a precise copy. Where
      // that no longer rounds to the parameter, something else has written to the parameter.
      precise_ = new_state(".precise");
      const Tensor<T> rounded = read_as<T>(cast_node(node_of(precise_), parameter->type), where);
      value = {weft::where(rounded == value, precise_, value), where};
    }
    if (added_decay != 0) gradient = {gradient + added_decay * value, where};
  }

  Tensor<T> new_state(std::string_view suffix) const {
    return Tensor<T>(Wrap{state_for(parameter_, suffix, type_of<T>, parameter_->shape, where_)});
  }

  template <class X>
  void set(const Tensor<T>& state, const X& next) {
    code_ += assign<"=:">(state, next, where_);
  }

  template <class X>
  Code finish(const X& next_value) {
    if (node_of(precise_)) {
      set(precise_, next_value);
      set(written_as<T>(parameter_), precise_);
    } else {
      set(written_as<T>(parameter_), next_value);
    }
    return guarded(code_, parameter_);
  }

  Tensor<T> value, gradient;

 private:
  NodeRef parameter_;
  Where where_;
  Tensor<T> precise_;
  Code code_;
};

/// A tensor of `double`s, and its rounding, which all the parameters of `float` share.
struct Coefficient {
  template <class X>
  Coefficient(const X& x, Where where) : exact(x, where), rounded(cast<float>(exact), where) {}

  template <class T>
  const auto& to_meet() const {
    if constexpr (real_part(type_of<T>) == Type::f64) {
      return exact;
    } else {
      return rounded;
    }
  }

  Tensor<double> exact;
  Tensor<float> rounded;
};

/// Applies a real formula to the real parts and to the imaginary parts.
template <class Formula, class T, class... Others>
auto by_parts(Formula formula, const Tensor<T>& first, const Others&... others) {
  if constexpr (is_complex(type_of<T>)) {
    return formula(real(first), real(others)...) +
           std::complex(0.0, 1.0) * formula(imag(first), imag(others)...);
  } else {
    return formula(first, others...);
  }
}

struct AdamSettings {
  Tensor<double> rate;
  double beta1, beta2, epsilon;
  double added_decay, decoupled_decay;
};

Code adam_code(nn::ParameterList list, const AdamSettings& settings, Where where) {
  const double beta1 = settings.beta1, beta2 = settings.beta2;
  // At 1, the bias corrections would make every parameter NaN.
  if (!(beta1 >= 0 && beta1 < 1 && beta2 >= 0 && beta2 < 1))
    fail_at(where, "Adam's beta1 and beta2 must be at least 0 and less than 1");
  const std::vector<NodeRef> parameters = distinct_parameters(list, where);
  if (parameters.empty()) return {};

  // Both bias corrections are moved out of the loop over elements.
  const StepCounts steps(parameters, where);
  const auto taken = steps.counts + 1;
  const Tensor<double> correction(sqrt(1 - pow(beta2, taken)), where);
  const Coefficient step_sizes(mul(settings.rate, correction) / (1 - pow(beta1, taken)), where),
      epsilons(settings.epsilon * correction, where),
      shrink(1 - settings.decoupled_decay * settings.rate, where);

  Code code;
  for (std::int64_t i = 0; i < std::ssize(parameters); ++i) {
    code += in_precise_type(*parameters[i], [&]<class T>(T /*type*/) {
      Update<T> update(parameters[i], settings.added_decay, where);
      const Tensor<T> mean = update.new_state(".mean"), square = update.new_state(".square");
      const auto step_size = select(step_sizes.to_meet<T>(), 0, i, where),
                 epsilon = select(epsilons.to_meet<T>(), 0, i, where);
      const auto squared = [](const auto& g) { return mul(g, g); };
      const auto step = [&](const auto& m, const auto& v) {
        return mul(step_size, m) / (sqrt(v) + epsilon);
      };
      // A dead unit's mean would decay into denormals, which are slow, and stay there.
      update.set(mean,
                 weft::where(abs(mean) < 1e-30, 0, beta1 * mean) + (1 - beta1) * update.gradient);
      update.set(square, beta2 * square + (1 - beta2) * by_parts(squared, update.gradient));
      return update.finish(mul(shrink.to_meet<T>(), update.value) - by_parts(step, mean, square));
    });
  }
  // Coming last, it leaves the corrections free to be computed before the backward pass.
  return {code, steps.advance};
}

}  // namespace
}  // namespace weft::detail

namespace weft::nn {

Code sgd(ParameterList params, const SgdOptions& options, Where where) {
  if (options.nesterov && options.momentum == 0)
    detail::fail_at(where, "sgd: Nesterov's step needs a momentum");
  const detail::Coefficient rate(options.rate.value, where);
  Code code;
  for (const detail::NodeRef& parameter : detail::distinct_parameters(params, where)) {
    code += detail::in_precise_type(*parameter, [&]<class T>(T /*type*/) {
      detail::Update<T> update(parameter, options.weight_decay, where);
      Tensor<T> direction = update.gradient;
      if (options.momentum != 0) {
        direction = update.new_state(".velocity");
        update.set(direction, options.momentum * direction + update.gradient);
        if (options.nesterov) direction = {options.momentum * direction + update.gradient, where};
      }
      return update.finish(update.value - mul(rate.to_meet<T>(), direction));
    });
  }
  return code;
}

Code adam(ParameterList params, const AdamOptions& options, Where where) {
  return detail::adam_code(
      params,
      {options.rate.value, options.beta1, options.beta2, options.epsilon, options.weight_decay, 0},
      where);
}

Code adamw(ParameterList params, const AdamWOptions& options, Where where) {
  return detail::adam_code(
      params,
      {options.rate.value, options.beta1, options.beta2, options.epsilon, 0, options.weight_decay},
      where);
}

}  // namespace weft::nn
