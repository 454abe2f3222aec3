#include <weft/nn/convolution.hpp>
#include "dsl/graph/inference.hpp"

#include <algorithm>

namespace weft::detail {

int spatial_axes(std::string_view op, const NodeRef& image, Family family, Where where) {
  seal(node_in(image), family, where);
  if (!sketch_of(*image).rows[output_row].known) try_to_settle({&image, 1});
  const Sketch sketch = sketch_of(*image);
  const AxisRow& row = sketch.rows[output_row];
  // Only this op can tell, as for an image that is itself a parameter.
  if (!row.known) return 2;
  if (row.axes.size() < 2 || row.axes.size() > 4) {
    fail_at(where,
            "{}: the output row must be one to three spatial axes and then the channels, as in "
            "\"b|height,width,channels\", but the shape is {}",
            op, to_string(sketch));
  }
  return static_cast<int>(row.axes.size()) - 1;
}

void require_steps(std::string_view op, std::initializer_list<std::int64_t> steps, Where where) {
  if (std::min(steps) < 1)
    fail_at(where, "{}: a window's size, stride and dilation must be at least 1", op);
}

void shape_kernel(const NodeRef& kernel, int axes, std::int64_t size) {
  if (!kernel->pending || kernel->rule || kernel->pending->sketch.rows[input_row].known) return;
  Sketch sketch;
  sketch.rows[input_row] = {true, std::vector<Axis>(axes, {size})};
  sketch.rows[input_row].axes.emplace_back();
  teach(*kernel, std::move(sketch));
}

}  // namespace weft::detail
