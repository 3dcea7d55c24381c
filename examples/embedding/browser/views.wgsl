// Each view fills a canvas from f32 values in a buffer.

struct View {
  size: vec2u, // Of the canvas.
  first: u32,  // The position of the first value.
  count: u32,  // The values so far, for a curve.
}

@group(0) @binding(0) var<uniform> view: View;
@group(0) @binding(1) var<storage> values: array<f32>;

const BACKGROUND = vec3f(22, 27, 38) / 255;
const RULE = vec3f(42, 50, 68) / 255;
const BLUE = vec3f(70, 160, 255) / 255;
const ORANGE = vec3f(255, 160, 64) / 255;

// The curve's axis goes down from 1 by this many powers of ten.
const DECADES = 4.0;
const LINE_RADIUS = 2.0;

@vertex
fn cover(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
  return vec4f(vec2f(vec2u(corner & 1, corner >> 1)) * 4 - 1, 0, 1);
}

fn value(index: u32) -> f32 {
  return values[view.first + index];
}

fn pixelIndex(position: vec4f) -> u32 {
  return u32(position.y) * view.size.x + u32(position.x);
}

@fragment
fn picture(@builtin(position) position: vec4f) -> @location(0) vec4f {
  let red = 3 * pixelIndex(position);
  return vec4f(value(red), value(red + 1), value(red + 2), 1);
}

@fragment
fn weights(@builtin(position) position: vec4f) -> @location(0) vec4f {
  let weight = value(pixelIndex(position));
  let strength = abs(weight) / (abs(weight) + 0.3);
  return vec4f(mix(BACKGROUND, select(BLUE, ORANGE, weight > 0), strength), 1);
}

fn heightOfStep(step: u32) -> f32 {
  let decades = -log2(max(value(min(step, view.count - 1)), 1e-9)) / log2(10.0);
  return min(decades / DECADES * f32(view.size.y), f32(view.size.y) - LINE_RADIUS);
}

fn curveAt(x: f32) -> f32 {
  let step = saturate(x / f32(view.size.x)) * f32(view.count - 1);
  return mix(heightOfStep(u32(step)), heightOfStep(u32(step) + 1), fract(step));
}

@fragment
fn curve(@builtin(position) position: vec4f) -> @location(0) vec4f {
  let height = f32(view.size.y);
  let decade = height / DECADES;
  let isRule = abs(position.y - round(position.y / decade) * decade) < 1;
  var color = select(BACKGROUND, RULE, isRule);
  if view.count > 0 {
    let left = curveAt(position.x - LINE_RADIUS);
    let right = curveAt(position.x + LINE_RADIUS);
    let distance = max(min(left, right) - position.y, position.y - max(left, right));
    let shade = select(0, 0.25 * (1 - position.y / height), position.y > left);
    color = mix(color, ORANGE, max(shade, saturate(LINE_RADIUS - distance)));
  }
  return vec4f(color, 1);
}
