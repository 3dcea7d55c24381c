#include "tools/data/Tensor.h"

namespace nnc::runtime {
namespace {

bool canReshape(Shape from, Shape to) {
  std::erase(from, 1);
  std::erase(to, 1);
  bool flat = from.size() <= 1 || to.size() <= 1;
  return from == to || (flat && countElements(from) == countElements(to));
}

} // namespace

Shape shapeWithRows(const nnc_tensor_info &tensor, int64_t rows) {
  Shape shape = shapeOf(tensor);
  if (hasRows(tensor))
    shape.front() = rows;
  return shape;
}

Shape conformShape(const Shape &shape, const nnc_tensor_info &input) {
  Shape wanted = shapeOf(input);
  int rowAxes = hasRows(input) ? 1 : 0;
  if (std::ssize(shape) < rowAxes ||
      !canReshape({shape.begin() + rowAxes, shape.end()}, {wanted.begin() + rowAxes, wanted.end()}))
    fail(NNC_INVALID_ARGUMENT, "the data has the shape ", toString(shape), ", but the model needs ",
         toString(wanted));
  if (rowAxes && shape.front() == 0)
    fail(NNC_INVALID_ARGUMENT, "the data has no rows");
  return shapeWithRows(input, rowAxes ? shape.front() : 1);
}

Array conform(Array array, const nnc_tensor_info &input) {
  array.shape = conformShape(array.shape, input);
  return convert(std::move(array), toType(input.type));
}

} // namespace nnc::runtime
