#ifndef NNC_NN_ENUMS_TD
#define NNC_NN_ENUMS_TD

include "mlir/IR/EnumAttr.td"

def MapKind : I32EnumAttr<"MapKind", "scalar function", [
  // Of one number.
  I32EnumAttrCase<"Neg", 0, "neg">,
  I32EnumAttrCase<"Abs", 1, "abs">,
  I32EnumAttrCase<"Sign", 2, "sign">,
  I32EnumAttrCase<"Relu", 3, "relu">,
  // Of one float.
  I32EnumAttrCase<"Floor", 4, "floor">,
  I32EnumAttrCase<"Ceil", 5, "ceil">,
  I32EnumAttrCase<"Round", 6, "round">, // Halves go to even.
  I32EnumAttrCase<"Sqrt", 7, "sqrt">,
  I32EnumAttrCase<"Rsqrt", 8, "rsqrt">,
  I32EnumAttrCase<"Exp", 9, "exp">,
  I32EnumAttrCase<"Exp2", 10, "exp2">,
  I32EnumAttrCase<"Expm1", 11, "expm1">,
  I32EnumAttrCase<"Log", 12, "log">,
  I32EnumAttrCase<"Log2", 13, "log2">,
  I32EnumAttrCase<"Log1p", 14, "log1p">,
  I32EnumAttrCase<"Sin", 15, "sin">,
  I32EnumAttrCase<"Cos", 16, "cos">,
  I32EnumAttrCase<"SinPi", 17, "sin_pi">, // sin(pi x), without the rounding of pi x.
  I32EnumAttrCase<"CosPi", 18, "cos_pi">,
  I32EnumAttrCase<"Tan", 19, "tan">,
  I32EnumAttrCase<"Tanh", 20, "tanh">,
  I32EnumAttrCase<"Erf", 21, "erf">,
  I32EnumAttrCase<"NormalCdf", 22, "normal_cdf">, // (1 + erf(x / sqrt 2)) / 2.
  // These may be off by 1e-4 of the result, or by 1e-6 of the argument or of 1. nn-narrow chooses them.
  I32EnumAttrCase<"RoughSin", 23, "rough_sin">,
  I32EnumAttrCase<"RoughCos", 24, "rough_cos">,
  I32EnumAttrCase<"RoughNormalCdf", 25, "rough_normal_cdf">,
  I32EnumAttrCase<"Sigmoid", 26, "sigmoid">,
  I32EnumAttrCase<"Softplus", 27, "softplus">,
  // Of two numbers of one type. Integers wrap.
  I32EnumAttrCase<"Add", 28, "add">,
  I32EnumAttrCase<"Sub", 29, "sub">,
  I32EnumAttrCase<"Mul", 30, "mul">,
  I32EnumAttrCase<"Min", 31, "min">, // NaN wins, here and in `max`.
  I32EnumAttrCase<"Max", 32, "max">,
  I32EnumAttrCase<"FloorDiv", 33, "floor_div">, // Rounds down; an integer over 0 is 0.
  I32EnumAttrCase<"Mod", 34, "mod">, // Takes the sign of the divisor; an integer modulo 0 is 0.
  // Of two floats.
  I32EnumAttrCase<"Div", 35, "div">,
  I32EnumAttrCase<"Pow", 36, "pow">, // A whole power of a negative base works.
  I32EnumAttrCase<"Atan2", 37, "atan2">,
  // Of the bits of i32; the first four also of i1.
  I32EnumAttrCase<"Not", 38, "not">,
  I32EnumAttrCase<"And", 39, "and">,
  I32EnumAttrCase<"Or", 40, "or">,
  I32EnumAttrCase<"Xor", 41, "xor">,
  I32EnumAttrCase<"ShiftLeft", 42, "shift_left">,
  I32EnumAttrCase<"ShiftRight", 43, "shift_right">, // Shifts zeros in.
  I32EnumAttrCase<"UnsignedDiv", 44, "unsigned_div">, // The divisor is not 0.
  I32EnumAttrCase<"UnsignedRem", 45, "unsigned_rem">,
  // Comparisons give i1.
  I32EnumAttrCase<"Eq", 46, "eq">,
  I32EnumAttrCase<"Ne", 47, "ne">,
  I32EnumAttrCase<"Lt", 48, "lt">,
  I32EnumAttrCase<"Le", 49, "le">,
  I32EnumAttrCase<"Gt", 50, "gt">,
  I32EnumAttrCase<"Ge", 51, "ge">,
  // Of a condition and two values.
  I32EnumAttrCase<"Select", 52, "select">,
  // To the result's type.
  I32EnumAttrCase<"Cast", 53, "cast">, // To an integer: toward zero, saturating, NaN to 0. To a float: to nearest even.
  I32EnumAttrCase<"Narrow", 54, "narrow">, // To f16 or bf16; unlike `cast`, it may keep more precision than that.
  I32EnumAttrCase<"Bitcast", 55, "bitcast">, // Between f32 and i32.
  // Of three floats.
  I32EnumAttrCase<"MultiplyAdd", 56, "multiply_add">, // a b + c, rounded once where the device can.
]> {
  let cppNamespace = "::nnc::nn";
}

def ReduceKind : I32EnumAttr<"ReduceKind", "reduction", [
  I32EnumAttrCase<"Sum", 0, "sum">,
  I32EnumAttrCase<"Max", 1, "max">,
  I32EnumAttrCase<"Min", 2, "min">,
]> {
  let cppNamespace = "::nnc::nn";
}

def SettingKind : I32EnumAttr<"SettingKind", "setting of one parameter", [
  I32EnumAttrCase<"Rate", 0, "rate">,
  I32EnumAttrCase<"Decay", 1, "decay">,
  I32EnumAttrCase<"Least", 2, "least">,
  I32EnumAttrCase<"Most", 3, "most">,
]> {
  let cppNamespace = "::nnc::nn";
}

// docs/bundle.md describes each role.
def Role : I32EnumAttr<"Role", "role of a global", [
  I32EnumAttrCase<"Input", 0, "input">,
  I32EnumAttrCase<"Output", 1, "output">,
  I32EnumAttrCase<"Dataset", 2, "dataset">,
  I32EnumAttrCase<"Parameter", 3, "parameter">,
  I32EnumAttrCase<"Gradient", 4, "gradient">,
  I32EnumAttrCase<"Optimizer", 5, "optimizer">,
  I32EnumAttrCase<"Cache", 6, "cache">,
  I32EnumAttrCase<"Control", 7, "control">,
  I32EnumAttrCase<"State", 8, "state">,
]> {
  let cppNamespace = "::nnc::nn";
}

#endif
