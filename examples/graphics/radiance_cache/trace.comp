// A path tracer for two diffuse balls in a room with one lamp. Its paths can end in a network that
// has learned the light which they would have gone on to find.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "cache.glsl"

layout(local_size_x = 64) in;

// The first three draw a panel of the picture each.
const uint kShort = 0, kCached = 1, kReference = 2, kTraining = 3;
layout(push_constant) uniform Settings { uint job, frame, side, firstFrame; };
layout(binding = 0) writeonly buffer Surfaces { float surfaces[][6]; };
layout(binding = 1) writeonly buffer Estimates { float estimates[][3]; };
layout(binding = 2) buffer Picture { vec4 picture[]; };

const vec4 kBalls[] = {vec4(0.3, 0.18, 0.62, 0.18), vec4(0.72, 0.14, 0.42, 0.14)};
const vec3 kLamp = vec3(0.5, 0.75, 0.45);

struct Surface { vec3 position, normal, albedo; };

uint state;
float random() {
  state = (state + 1u) * 2654435761u;
  state = (state ^ (state >> 15)) * 2246822519u;
  return float((state ^ (state >> 13)) >> 8) / 16777216.0;
}

vec3 randomDirection() {
  float z = 2 * random() - 1, angle = 6.2831853 * random();
  return vec3(sqrt(1 - z * z) * vec2(cos(angle), sin(angle)), z);
}

float distanceTo(vec4 ball, vec3 origin, vec3 direction) {
  vec3 offset = ball.xyz - origin;
  float along = dot(offset, direction), square = along * along - dot(offset, offset) + ball.w * ball.w;
  return square > 0 && along > 0 ? along - sqrt(square) : 1e9;
}

Surface trace(vec3 origin, vec3 direction) {
  vec3 walls = abs((step(0, direction) - origin) / direction);
  float nearest = min(walls.x, min(walls.y, walls.z));
  vec3 normal = -sign(direction) * vec3(equal(walls, vec3(nearest)));
  vec3 albedo = normal.x > 0 ? vec3(0.75, 0.15, 0.12) : normal.x < 0 ? vec3(0.15, 0.65, 0.2) : vec3(0.75);
  for (int i = 0; i < kBalls.length(); ++i) {
    float reach = distanceTo(kBalls[i], origin, direction);
    if (reach < nearest) {
      nearest = reach;
      normal = origin + reach * direction - kBalls[i].xyz;
      albedo = i == 0 ? vec3(0.8) : vec3(0.25, 0.4, 0.8);
    }
  }
  normal = normalize(normal);
  return Surface(origin + nearest * direction + 1e-4 * normal, normal, albedo);
}

Surface bounce(Surface from) { return trace(from.position, normalize(from.normal + 0.999 * randomDirection())); }

float directLight(Surface at) {
  vec3 toLamp = kLamp + 0.08 * randomDirection() - at.position, direction = normalize(toLamp);
  for (int i = 0; i < kBalls.length(); ++i)
    if (distanceTo(kBalls[i], at.position, direction) < length(toLamp))
      return 0;
  return 0.05 * max(dot(at.normal, direction), 0) / dot(toLamp, toLamp);
}

float[6] describe(Surface at) {
  return float[](at.position.x, at.position.y, at.position.z, at.normal.x, at.normal.y, at.normal.z);
}

// Over so many bounces, and then perhaps from the cache.
vec3 lightAt(Surface at, int bounces, bool endsInCache) {
  vec3 light = vec3(0), share = vec3(1);
  for (int i = 0; i < bounces; ++i) {
    light += share * directLight(at);
    at = bounce(at);
    share *= at.albedo;
  }
  if (!endsInCache)
    return light + share * directLight(at);
  float rest[3];
  cache(describe(at), rest);
  return light + share * max(vec3(rest[0], rest[1], rest[2]), 0);
}

void main() {
  uint index = gl_GlobalInvocationID.x;
  state = (frame * 4 + job) * 0x9e3779b9u ^ index * 0x85ebca6bu;
  vec2 pixel = vec2(index % side, index / side) + vec2(random(), random());
  vec2 xy = job == kTraining ? vec2(random(), random()) : pixel / side;
  Surface seen = trace(vec3(0.5, 0.45, 0.001), normalize(vec3(xy.x - 0.5, 0.45 - xy.y, 0.45)));

  if (job == kTraining) {
    // The cache learns where it is asked. Its own answers carry the light of all later bounces.
    Surface asked = bounce(seen);
    vec3 light = lightAt(asked, 2, true);
    surfaces[index] = describe(asked);
    estimates[index] = float[](light.r, light.g, light.b);
  } else if (index < side * side) {
    uint place = (index / side * 3 + job) * side + index % side;
    vec3 light = seen.albedo * lightAt(seen, job == kReference ? 24 : 1, job == kCached);
    picture[place] = vec4(light, 1) + (frame == firstFrame ? vec4(0) : picture[place]);
  }
}
