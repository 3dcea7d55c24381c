// Goes after the text that nnc wrote, which defines `material` and calls `word`.

@group(0) @binding(0) var packed: texture_2d<u32>;

fn word(i: u32) -> u32 {
  let width = textureDimensions(packed).x;
  return textureLoad(packed, vec2u(i % width, i / width), 0).x;
}

struct Corner {
  @builtin(position) position: vec4f,
  @location(0) xy: vec2f,
}

@vertex
fn corner(@builtin(vertex_index) number: u32) -> Corner {
  let xy = 2 * vec2f(f32(number & 1), f32(number >> 1));
  return Corner(vec4f(2 * xy.x - 1, 1 - 2 * xy.y, 0, 1), xy);
}

// On the left is the albedo, and on the right a lit floor of such tiles that goes into the distance.
@fragment
fn pixel(@location(0) xy: vec2f) -> @location(0) vec4f {
  let isFloor = xy.x > 0.5;
  let onFloor = vec2f(4 * xy.x - 3, 2) / (xy.y + 0.25) * 0.6;
  let footprint = SIDE * max(length(dpdx(onFloor)), length(dpdy(onFloor)));
  let uv = select(vec2f(2 * xy.x, xy.y), fract(vec2f(onFloor.x + 0.5, -onFloor.y)), isFloor);
  let mip = select(0, clamp(round(log2(footprint)), 0, log2(SIDE)), isFloor);
  // The decoder has learned whole texels, so it is asked for the nearest.
  let texels = SIDE / exp2(mip);
  let centre = (floor(uv * texels) + 0.5) / texels;
  var t: array<f32, 7>;
  material(array(centre.x, centre.y, mip), &t);

  let albedo = vec3f(t[0], t[1], t[2]);
  let normal = normalize(vec3f(2 * t[3] - 1, 2 * t[4] - 1, 1));
  let gloss = pow(max(dot(normal, normalize(vec3f(0.2, -0.2, 1))), 0), mix(200, 8, saturate(t[5])));
  let lit = albedo * t[6] * (0.4 + max(dot(normal, normalize(vec3f(0.5, -0.5, 1))), 0)) + 0.15 * gloss;
  return vec4f(select(albedo, lit, isFloor), 1);
}
