#include "layers/Standardization.h"

#include "layers/Reductions.h"

namespace nnc::layers {

Expr Standardization::apply(Graph &graph) const {
  // A feature that varies by no more than its rounding is constant, and is only centred.
  constexpr double kRounding = 0x1p-22;
  Expr centre = graph.read(mean), deviation = map(MapKind::Sqrt, graph.read(variance));
  Expr varies = deviation > map(MapKind::Abs, centre) * kRounding;
  Expr factor = 1 / select(varies, deviation, x.scalar(1));
  Expr centred = x - broadcast(centre, x.shape(), axis);
  return centred * broadcast(factor, x.shape(), axis);
}

// Chan's formula joins the statistics of two sets. A second pass corrects the first one's mean.
void Standardization::measure(Graph &graph) const {
  Shape others = nn::otherAxes(x.rank(), axis);
  Expr rough = layers::mean(graph, x, others), rest = x - broadcast(rough, x.shape(), axis);
  Expr correction = layers::mean(graph, rest, others);
  Expr spread = layers::mean(graph, rest * rest, others);
  spread = map(MapKind::Max, {spread - correction * correction, x.scalar(0)});

  Expr added = graph.count(nn::picked(x.shape(), others)), total = graph.read(count) + added;
  Expr share = added / total, shift = rough - graph.read(mean) + correction;
  Expr kept = (1 - share) * graph.read(variance), between = (1 - share) * shift * shift;
  write(variance, kept + share * (spread + between));
  write(mean, graph.read(mean) + share * shift);
  write(count, total);
}

} // namespace nnc::layers
