// RUN: nnc-opt %s --nnc-print-code=variant=cpu:avx2 | FileCheck %s --check-prefix=AVX2 --implicit-check-not=call
// RUN: nnc-opt %s --nnc-print-code=variant=cpu:baseline | FileCheck %s --check-prefix=BASELINE --implicit-check-not=call --implicit-check-not=ymm
// RUN: nnc-opt %s --nnc-print-code=variant=cpu:avx512 | FileCheck %s --check-prefix=AVX512 --implicit-check-not=call
// RUN: nnc-opt %s --nnc-print-code=variant=cpu:neon | FileCheck %s --check-prefix=NEON --implicit-check-not="{{[[:space:]]bl[[:space:]]}}"

!mask = vector<8xi1>
!floats = vector<8xf32>

// AVX2: vmaskmovps
// AVX2: vfmadd
// AVX2: vroundps
// AVX2: vcvtps2ph
// BASELINE: mulps
// AVX512: vmovups {{.*}} {%k1} {z}
// NEON: msr FPCR
// NEON: fmla
// NEON: frintm
// NEON: fcvtn
thread.kernel @each_processor_has_its_instructions threads 1 writable [true] {
^bb0(%buffer: !thread.buffer):
  %at = thread.workgroup
  %mask = thread.load %buffer[%at + 0] : !thread.buffer, vector<8xi32>
  %zeros = arith.constant dense<0> : vector<8xi32>
  %wanted = arith.cmpi slt, %mask, %zeros : vector<8xi32>
  %x = thread.load_lanes %buffer[%at] if %wanted : (!thread.buffer, i32, !mask) -> !floats
  %y = vector.fma %x, %x, %x : !floats
  %whole = math.floor %y : !floats
  %half = arith.truncf %whole : !floats to vector<8xf16>
  thread.store %half, %buffer[%at + 0] : !thread.buffer, vector<8xf16>
}

// AVX2: vmovups %ymm
// BASELINE: movups %xmm
thread.kernel @filling_is_not_memset threads 1 writable [true] {
^bb0(%buffer: !thread.buffer):
  %first = arith.constant 0 : i32
  %end = arith.constant 4096 : i32
  %step = arith.constant 8 : i32
  %zeros = arith.constant dense<0.0> : !floats
  scf.for %i = %first to %end step %step : i32 {
    thread.store %zeros, %buffer[%i + 0] : !thread.buffer, !floats
  }
}
