#include "layers/Norms.h"

#include "layers/Reductions.h"

namespace nnc::layers {

Expr rmsNorm(Graph &graph, Expr x, double eps) {
  int64_t last = x.rank() - 1;
  Expr meanSquare = mean(graph, x * x, last);
  return x * broadcastBack(map(MapKind::Rsqrt, meanSquare + eps), x, last);
}

Expr layerNorm(Graph &graph, Expr x, double eps) {
  int64_t last = x.rank() - 1;
  return rmsNorm(graph, x - broadcastBack(mean(graph, x, last), x, last), eps);
}

Check checkGroupNorm(Expr x, int64_t groups) {
  if (int64_t channels = x.shape()[1]; channels % groups != 0)
    return Problem("groups", "cannot split {} channels into {} groups; 'groups' must divide them",
                   channels, groups);
  return {};
}

Expr groupNorm(Graph &graph, Expr x, int64_t groups, double eps) {
  int64_t elements = staticElements(x.shape().drop_front());
  Expr grouped = reshape(x, {x.shape()[0], groups, elements / groups});
  return reshape(layerNorm(graph, grouped, eps), x.shape());
}

} // namespace nnc::layers
