// Goes after the text that nnc wrote, which defines `photograph` and the binding of its weights.

struct Corner {
  @builtin(position) position: vec4f,
  @location(0) xy: vec2f,
}

// One triangle covers the screen. `xy` runs from 0 to 1 across it, with y down.
@vertex
fn corner(@builtin(vertex_index) number: u32) -> Corner {
  let xy = 2 * vec2f(f32(number & 1), f32(number >> 1));
  return Corner(vec4f(2 * xy.x - 1, 1 - 2 * xy.y, 0, 1), xy);
}

@fragment
fn pixel(@location(0) xy: vec2f) -> @location(0) vec4f {
  var color: array<f32, 3>;
  photograph(array(xy.x, xy.y), &color);
  return vec4f(color[0], color[1], color[2], 1);
}
