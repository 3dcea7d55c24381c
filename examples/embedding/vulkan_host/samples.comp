// Stands for a renderer, which learns only on the GPU how many samples a frame has. Some have none.
#version 450

layout(local_size_x = 64) in;

layout(push_constant) uniform Settings { uint frame, maxSamples; };
layout(binding = 0) writeonly buffer Points { vec2 points[]; };
layout(binding = 1) writeonly buffer Distances { float distances[]; };
layout(binding = 2) writeonly buffer Count { uint count; };

uint scramble(uint x) {
  x = (x + 1u) * 2654435761u;
  x = (x ^ (x >> 15)) * 2654435761u;
  return x ^ (x >> 15);
}

void main() {
  uint made = frame % 8u == 5u ? 0u : scramble(frame) % (maxSamples + 1u);
  uint index = gl_GlobalInvocationID.x;
  if (index == 0u)
    count = made;
  if (index >= made)
    return;

  uint bits = scramble(frame * maxSamples + index);
  vec2 point = vec2(bits & 0xFFFFu, bits >> 16) / 32768.0 - 1.0;
  points[index] = point;
  distances[index] = length(point) - 0.5;
}
