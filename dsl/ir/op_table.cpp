#include <weft/expr/functions.hpp>
#include <weft/expr/operators.hpp>
#include <weft/ops/loops.hpp>
#include <weft/ops/table.hpp>

#include <boost/hana/unpack.hpp>

namespace weft::detail {

constinit const std::array<Op, op_count> builtin_ops = map_table([]<class Row>(Row /*row*/) {
  return Op{facts_of<Row>, differentiate<Row>, find_scalar_loop<Row>, nullptr};
});

}  // namespace weft::detail
