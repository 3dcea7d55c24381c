# RUN: env PYTHONPATH=%S/Inputs %python %s %t
"""Each mistake is reported at its place, which `$` marks, and with its message."""

from mistakes import INPUTS, MODEL, NETWORK, check, nnc, steps, train

BLOCK = "blocks: {f: {args: [v], steps: [%s]}}\n"


def data(source):
    return NETWORK + f"data:\n  train: {{{source}}}\n"


YAML = [
    ("$", "a model needs the key 'inputs'"),
    ("$- 1\n", "a model must be a mapping, but is a list"),
    (INPUTS + "$modle: []\n", "unknown key 'modle' in a model; did you mean 'model'?"),
    (NETWORK + "$model: []\n", "the key 'model' is repeated"),
    (NETWORK + "format: $2\nnovelty: 1\n", "this nnc reads format 1, but the model has format 2"),
    (NETWORK + "precision: $f64\n", "'precision' must be 'f32', 'tf32', 'f16' or 'bf16'"),
    (NETWORK + "name: $'open\noutputs: [h]\n", "this quote is never closed"),
    (NETWORK + "name: $!include other\n", "the tag '!include' means nothing"),
    (NETWORK + "$---\nname: b\n", "holds one YAML document"),
    (NETWORK + "name: a$\0\n", "must be UTF-8 or UTF-16 text"),
    (NETWORK + "outputs: &a [$*a]\n", "an alias cannot stand inside the value that it names"),
    (INPUTS + "$model:\n", "'model' must be a list, but is empty"),
    (steps("$x[:, 1: 2]"), "put the step in quotes"),
    (steps("linear: 3\n  $activation: relu"), "indent 'activation' under 'linear'"),
]

PLACES = [
    (steps("'x + $z'"), "unknown name 'z'"),
    (steps('"x\\t+\\x20$z"'), "unknown name 'z'"),
    (steps("&anchor x + $z"), "unknown name 'z'"),
    (steps("x +\n    x +\n\n    $z"), "unknown name 'z'"),
    (steps(">- # z\n  x +\n  $z"), "unknown name 'z'"),
    (steps('"x + \\\n   $z"'), "unknown name 'z'"),
    (steps("größe = x", "größe + $z"), "unknown name 'z'"),
    (steps("x + $z").replace("\n", "\r\n"), "unknown name 'z'"),
]

EXPRESSIONS = [
    (steps("x +$"), "expected a value, but the expression ends"),
    (steps("relu$(x"), "this bracket is never closed"),
    (steps("$x ^ 2"), "a power is written '**'"),
    (steps("x * $2x"), "expected a value, but found '2x'"),
    (steps("0 < x $< 1"), "comparisons do not chain"),
    (steps("(x > 0) $& x < 1"), "'&' binds tighter than a comparison"),
    (steps("x > 0 $| (x < 1)"), "'|' binds tighter than a comparison"),
    (steps("(x > 0) | $x"), "'|' needs the result of a comparison"),
    (steps("x $+ y"), "the shapes [batch, 3] and [batch, 2] do not broadcast"),
    (steps("x[:, :1] $* i"), "shape [batch, batch], but only one axis can be the batch"),
    (steps("x $@ y"), "cannot multiply the shapes [batch, 3] and [batch, 2]"),
    (steps("i + $3000000000"), "3000000000 does not fit in i32"),
    (steps("x[$0]"), "the batch axis of [batch, 3] can only be taken whole"),
    (steps("x[:, $3]"), "the index 3 is out of range for a size of 3"),
    (steps("x[:, $2:1]"), "this slice takes nothing"),
    (steps("x[:, ::$-1]"), "the step of a slice must be positive"),
    (steps("x[:, 0, $0]"), "too many indices"),
    (steps("x[$i]"), "the batch axis of [batch, 3] can only be taken whole"),
    (steps("x$[:, i]"), "only one axis can be the batch"),
    (steps("x[:, [0, $-4]]"), "the index -4 is out of range for a size of 3"),
    (steps("x[:, [$true, false, true]]"), "an index must be a whole number, but is true"),
    (steps("x[:, $i:]"), "an index must be a constant number"),
    (steps("ones([4])[$x]"), "an index must hold integers, but this holds floats"),
    (steps("ones([4])[i $> 0]"), "a comparison cannot be an index"),
    (steps("ones([4, 4])[i, $i]"), "only one index can be a tensor or a list"),
    (steps("x + [[1, 2], $[3]]"), "the rows of a list must be alike"),
]

CALLS = [
    (steps("$rleu"), "unknown function 'rleu'; did you mean 'relu'?"),
    (steps("linear: {$unit: 3}"), "'linear' has no argument 'unit'; did you mean 'units'?"),
    (steps("$linear"), "'units' is missing from this call of linear(x, units, bias=true"),
    (steps("relu(x, $1)"), "too many arguments for relu(x)"),
    (steps("linear(x, 2, $units=3)"), "'units' is given twice"),
    (steps("linear: 5 $/ 2"), "'units' must be a whole number, but is 2.5"),
    (steps("linear: $0"), "'units' must be at least 1, but is 0"),
    (steps("linear: $batch"), "'units' must be a constant number"),
    (steps("$linear(i, 2)"), "'linear' cannot work along the batch axis"),
    (steps("linear(x, 2, init=$xavier)"), "'init' must be a number, a nested list"),
    (steps("linear(x, 2, init=$[1, 2])"), "'init' has shape [2], but the parameter has shape [2, 3]"),
    (steps("max(x, $0)"), "'max' takes its axis by keyword"),
    (steps("min(x, $0)"), "'min' takes its axis by keyword"),
    (steps("grad(x, $i)"), "'grad' needs floats, but 'x' holds integers"),
    (steps("sum(x, $2)"), "there is no axis 2 in a tensor of 2 axes"),
    (steps("sum(x, [1, $-1])"), "axis 1 is listed twice"),
    (steps("$mse(x, y)"), "the prediction is [batch, 3] and the target is [batch, 2]"),
    (steps("cross_entropy(x, $y)"), "'labels' must hold integers"),
    (steps("cross_entropy(x, i$[:, None])"), "need labels of shape [batch], but these have shape [batch, 1]"),
    (steps("$grad(x * 2, y)"), "'y' is not computed from 'x'"),
    (steps("reshape(x, $[batch, 4])"), "cannot reshape [batch, 3] to [batch, 4]"),
    (steps("concat([x, $i])"), "cannot concat the shapes [batch, 3] and [batch]"),
    (steps("permute(x, $[0, 0])"), "must list each axis of [batch, 3] once"),
    (steps("cast(x, $f64)"), "'type' must be 'f32', 'f16', 'i32' or 'u8'"),
    (steps("$batch_norm(i)"), "'batch_norm' needs more axes than a tensor of shape [batch] has"),
    (steps("$batch_norm(transpose(x))"), "'batch_norm' cannot work along the batch axis"),
    (steps("a = layer_norm(x)", "$batch_norm(x, share=a)"), "there is no parameter 'a.running_mean'"),
    (steps("dropout(x, $1.5)"), "'p' must be"),
    (steps("group_norm(x, $2)"), "cannot split 3 channels into 2 groups"),
    (steps("$flip(x, 0)"), "'flip' cannot work along the batch axis"),
]


def layer(step, shape="[batch, 4, 5, 6]"):
    return f"inputs: {{x: {shape}, i: {{shape: [batch], type: i32}}}}\nmodel:\n- {step}\n"


WINDOWS = [
    (layer("$conv2d(x, 2, 3)", "[batch, 4]"), "'conv2d' needs more axes than a tensor of shape [batch, 4] has"),
    (layer("$conv2d(x, 2, 3)", "[batch, 5, 6]"), "'conv2d' cannot work along the batch axis"),
    (layer("conv2d(x, 2, $[3, 3, 3])"), "'kernel' takes a number or a list of 2, but this list has 3"),
    (layer("conv1d(x, 2, $[3, 3])"), "'kernel' takes a number or a list of 1, but this list has 2"),
    (layer("conv2d(x, 2, 3, stride=[1, $0])"), "'stride' must be at least 1, but is 0"),
    (layer("conv2d(x, 2, 3, padding=$-1)"), "'padding' must be at least 0, but is -1"),
    (layer("$conv2d(x, 2, 3, dilation=[1, 3])"), "spans 7 elements, but axis 3 of its input has 6 with its padding"),
    (layer("conv2d(x, 6, 3, groups=$3)"), "cannot split 4 input and 6 output channels into 3 groups"),
    (layer("conv2d(x, 6, 3, groups=$4)"), "cannot split 4 input and 6 output channels into 4 groups"),
    (layer("conv_transpose2d(x, 2, 3, 2, output_padding=$2)"), "is 2, and must be less than the stride of 2"),
    (layer("conv_transpose2d(x, 2, 2, padding=$3)"), "a padding of 3 on both sides leaves nothing of 6 elements"),
    (layer("max_pool2d(x, 3, padding=$2)"), "a padding of 2 is more than half of a window of 3"),
    (layer("$avg_pool2d(x, 6)"), "the window of 'avg_pool2d' spans 6 elements, but axis 2 of its input has 5"),
    (layer("upsample2d(x, $1.5)"), "'scale' must be a whole number, but is 1.5"),
    (layer("upsample2d(x, 2, mode=$cubic)"), "'mode' must be 'nearest' or 'bilinear'"),
]

ATTENTION = [
    (layer("attention(x, x, x, $4)"), "cannot split a width of 6 into 4 heads"),
    (layer("$attention(x, x, x, 1)", "[batch, 4]"), "'attention' cannot work along the batch axis"),
    (layer("attention(x, x$[..., :4], x, 2)"), "'q' has 2 heads of width 3, so 'k' needs as many or a divisor"),
    (layer("$attention(x, x, x[:, :, :4], 2)"), "'v' has shape [batch, 4, 4, 6]; only their widths may differ"),
]

TABLES = [
    (layer("$take(x, i)"), "'take' cannot work along the batch axis"),
    (layer("$take(1, i)"), "'take' needs more axes than a tensor of shape [] has"),
    (layer("embedding($x, 3, 2)"), "'i' must hold integers, but holds floats"),
    (layer("$gather(x, i, 1)"), "'i' has shape [batch] and 'x' has shape [batch, 4, 5, 6]; 'i' needs as many axes"),
    (layer("$gather([[1, 2]], [[0], [1]], 1)"), "but for axis 1 none may be longer"),
    (layer("grid_sample($x, x)", "[batch, 2, 2]"), "a texture has the shape [height, width, channels], after"),
    (layer("grid_sample(ones([2, 2, 1]), $x)"), "'uv' has 1, 2 or 3 elements on its last axis"),
    (layer("hash_grid($x)"), "a hash grid has 1 to 4 coordinates on its last axis"),
    (layer("$hash_grid(x, levels=32)", "[batch, 2]"), "level 27 of this grid would have more than 2^30 cells a side"),
    (layer("hash_grid(x, log2_size=$29)", "[batch, 2]"), "'log2_size' must be at most 28"),
    (layer("hash_grid(x, scale=$0.5)", "[batch, 2]"), "'scale' must be at least 1"),
]

MERGED = [
    (steps("$reshape(x, [3, batch])"), "the batch axis can be merged only with the axes after it"),
    (steps("$flatten(transpose(x), 0)"), "cannot reshape [3, batch] to [batch * 3]"),
    (steps("reshape(x, $[-1, 2])"), "-1 must come to a whole multiple of 'batch'"),
    (steps("reshape(x, $[batch * 2])"), "cannot reshape [batch, 3] to [batch * 2]"),
    (steps("zeros([batch $+ 1])"), "must be a constant, a whole multiple of 'batch' or a formula"),
    (steps("zeros([batch * 3 $// 2])"), "must be a constant, a whole multiple of 'batch' or a formula"),
    (steps("flatten(x, 0) $+ i"), "the shapes [batch * 3] and [batch] do not broadcast"),
    (steps("flatten(x, 0) $@ flatten(y, 0)"), "cannot multiply the shapes [batch * 3] and [batch * 2]"),
    (steps("$mse(flatten(x, 0), i)"), "the prediction is [batch * 3] and the target is [batch]"),
    (steps("reshape(x, [-1, 1]) $* i"), "shape [batch * 3, batch], but only one axis can be the batch"),
    (steps("flatten(x, 0)[$::3]"), "the batch axis of [batch * 3] can only be taken whole"),
    (steps("flatten(x, 0)", "$concat([_, _])"), "'concat' cannot work along the batch axis"),
    (steps("flatten(x, 0)", "$take(_, i)"), "'take' cannot work along the batch axis"),
    (steps("flatten(x, 0)", "$linear(_, 2)"), "'linear' cannot work along the batch axis"),
    (steps("$gather(reshape(x, [-1, 1]), i[:, None], 1)"), "'i' has shape [batch, 1] and 'x' has shape [batch * 3, 1]"),
    (steps("$reshape(x, [-1, 1])"), "has shape [batch * 3, 1], but a host's tensors have 'batch' rows"),
    ("inputs: {$x: [2 * batch, 3]}\nmodel: [x]\n", "give it the shape [batch, 2, 3]"),
    (NETWORK + "params: {$p: {shape: [2 * batch], init: 0}}\n", "depends on the batch"),
]

NAMES = [
    (steps("hidden = x", "$hiden + 1"), "unknown name 'hiden'; did you mean 'hidden'?"),
    (steps("h = x", "$h = x"), "'h' is already defined"),
    (steps("$step = x"), "'step' is built in"),
    (steps("h = $relu"), "'relu' is a function, not a value"),
    (steps("$linear(linear(x, 2), 2)"), "a step holds one call that makes them"),
    (steps("linear: {name: a, units: 2, repeat: 1}", "$linear: {name: a.0, units: 2}"), "called 'a.0.weight'"),
    (steps("first = linear(x, 2)", "linear(x, 2, share=$frist)"), "did you mean 'first'?"),
    (steps("a = linear(x, 2)", "$linear(x, 4, share=a)"), "the shared 'a.weight' has shape [2, 3]"),
    (steps("$transpose(x)"), "the output 'output' has shape [3, batch], but the batch must be its first axis"),
    (BLOCK % "v + $x" + steps("f"), "pass 'x' as an argument"),
    (BLOCK % "$f" + steps("f"), "the block 'f' calls itself"),
    (NETWORK + "outputs: [h, $h]\n", "'h' is listed twice"),
    (NETWORK + "entries: {$train: [h]}\n", "'train' is a built-in entry or command"),
    (steps("h = x * x", "g = grad(h * h, x)") + "entries: {$e: {from: [h], to: [g]}}\n", "starts between 'x' and 'y'"),
    ("inputs: {$x: [3, batch]}\nmodel: [x]\n", "the batch must be its first axis"),
    ("inputs: {x: {shape: [3], type: u8, grad: $true}}\nmodel: [x]\n", "integers, which have no gradient"),
    (NETWORK + "params: {$p: {shape: [batch], init: 0}}\n", "depends on the batch"),
]

SHAPES = [
    (steps("$maximum(x, y)"), "the shapes [batch, 3] and [batch, 2] do not broadcast"),
    (steps("$where(x > 0, x, y)"), "the shapes [batch, 3] and [batch, 2] do not broadcast"),
    (steps("$clamp(x, y)"), "the shapes [batch, 3] and [batch, 2] do not broadcast"),
    (steps("x $** y"), "the shapes [batch, 3] and [batch, 2] do not broadcast"),
    (steps("stack([x, $y])"), "cannot stack the shapes [batch, 3] and [batch, 2]"),
    (steps("expand(x, $[batch, 6])"), "cannot expand [batch, 3] to [batch, 6]"),
    (steps("ones([2, 2, 2]) $@ ones([3, 2, 2])"), "[2, 2, 2] and [3, 2, 2]: their leading axes do not broadcast"),
    (steps("accuracy(x, i$[:, None])"), "need labels of shape [batch], but these have shape [batch, 1]"),
    (steps("reshape(x, [-1, $-1])"), "only one size can be -1"),
    (steps("zeros([batch, 3 $/ 2])"), "a size must be a whole number, but is 1.5"),
    (steps("$flip(x, 0)"), "'flip' cannot work along the batch axis"),
    (steps("$pad(x, [[1, 0], [0, 0]])"), "'pad' cannot work along the batch axis"),
    (steps("full([2], $x)"), "'value' must be one number, but has shape [batch, 3]"),
    (steps("spherical_harmonics($y, 2)"), "a direction has 3 elements on its last axis, but this has shape [batch, 2]"),
    (layer("$pixel_shuffle(x, 3)"), "channels a multiple of 9, but is given [batch, 4, 5, 6]"),
    *(
        (steps(f"${loss}(x[:, :1], x[:, 0])"), "the prediction is [batch, 1] and the target is [batch]")
        for loss in ["mse", "l1", "huber", "relative_l2", "bce", "bce_with_logits", "psnr"]
    ),
]

TRAINING = [
    (train(loss="h $- y"), "the loss must be one number, but has shape [batch, 2]"),
    (train(loss="mse($linear(x, 2), y)"), "it must stand in a step of the model"),
    (train(optimizer="$adan"), "unknown optimizer 'adan'; did you mean 'adam'?"),
    (train(optimizer="{sgd: {nesterov: $true}}"), "'nesterov' needs a 'momentum' above 0"),
    (train(optimizer="{adam: {betas: [0.9, $1]}}"), "a beta must be less than 1"),
    (train(optimizer="{adam: {lr: $-1}}"), "'lr' must be at least 0"),
    (
        train(optimizer="{adam: {lr: $mean(x)}}"),
        "'lr' can depend only on constants, 'step', 'steps' and inputs of shape []",
    ),
    (train("freeze: [$h]"), "'h' matches no parameter; did you mean 'h.*'?"),
    (train("freeze: [$'*.gamma']"), "'*.gamma' matches no parameter"),
    (train("lr_scale: {$h.bais: 2}"), "did you mean 'h.bias'?"),
    (train("metrics: {$h: mean(h)}"), "two outputs are called 'h'"),
    (train("steps: 1\n  epochs: $1"), "give 'steps' or 'epochs', not both"),
    (data("$z: z.npy"), "unknown key 'z' in 'data.train'"),
    (data("x: $[[1, 2]]"), "this list has shape [1, 2], but the input 'x' has shape [batch, 3]"),
    (data("y: [[1, 2], $[3]]"), "the rows of a list must be alike"),
    (data("i: [$0.5]"), "'i' holds integers"),
    (data("x: {file: a.png, as: $pixel}"), "'as' must be 'pixels', 'coordinates', 'image', 'sound' or 'bytes' here"),
    (data("x: {file: a.npy, fit: $crop}"), "'fit' goes with 'as: image' or 'as: images'"),
    (data("x: {folder: a, as: images, crop: $0.9}"), "'crop' goes with 'fit: crop'"),
    (data("x: {file: a.csv, unknown: $mean}"), "'unknown' must be drop or a number"),
    (train("validation: $20"), "'validation' is a share of the training rows, such as 0.2"),
    (train("keep_best: $acuracy"), "the score of 'keep_best' must be 'loss'"),
    (
        train("metrics: {worst: max(h)}\n  keep_best: $worst"),
        "say which is better: 'keep_best: {min: worst}' or '{max: worst}'",
    ),
]

check(YAML + PLACES + EXPRESSIONS + CALLS + WINDOWS + ATTENTION + TABLES + MERGED + NAMES + TRAINING + SHAPES)

MODEL.write_text(NETWORK + "constants: {width: 3}\n")
for define, message in [
    ("widht=4", "the model has no constant 'widht'; did you mean 'width'?"),
    ("width", "-D takes NAME=VALUE"),
    ("width=[4]", "'width' must be a constant number"),
]:
    done = nnc(MODEL, "-D", define)
    assert done.returncode == 1 and message in done.stderr, done
