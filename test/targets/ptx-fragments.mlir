// RUN: nnc-opt %s --nnc-print-code=variant=cuda:sm_90 | FileCheck %s --implicit-check-not=.local --implicit-check-not=.func
// RUN: nnc-opt %s --nnc-print-code=variant=cuda:sm_90 -o %t.mlir > %t.ptx && ptxas -arch=sm_90 %t.ptx -o %t.cubin

!pair = vector<2xf16>
!brains = vector<2xbf16>

thread.kernel @layer threads 32 writable [true] {
^bb0(%out: !thread.buffer):
  %tile = thread.shared 1024 of f16
  %id = thread.id
  %zero = arith.constant 0.0 : f32
  %c8 = arith.constant 8 : i32
  %row = arith.muli %id, %c8 : i32

  // CHECK: ldmatrix.sync.aligned.m8n8.x4.shared.b16 {[[A0:%r[0-9]+]],
  // CHECK: ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {{.*}}+512];
  // CHECK: mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32
  // CHECK-NEXT: {[[D0:%r[0-9]+]], [[D1:%r[0-9]+]], [[D2:%r[0-9]+]], [[D3:%r[0-9]+]]}
  %a:4 = thread.load_fragments %tile[%row + 0] : !pair, !pair, !pair, !pair
  %b:4 = thread.load_fragments %tile[%row + 256] {transposed} : !pair, !pair, !pair, !pair
  %d:4 = thread.mma (%a#0, %a#1, %a#2, %a#3) (%b#0, %b#1) (%zero, %zero, %zero, %zero)
      : (!pair, !pair, !pair, !pair) (!pair, !pair) -> f32, f32, f32, f32

  // Two floats are rounded at once, the high one first, and a relu is free.
  // CHECK-DAG: cvt.rn.relu.f16x2.f32 {{%r[0-9]+}}, [[D1]], [[D0]];
  %r0 = arith.maximumf %d#0, %zero : f32
  %r1 = arith.maximumf %d#1, %zero : f32
  %wide = vector.from_elements %r0, %r1 : vector<2xf32>
  %active = arith.truncf %wide : vector<2xf32> to !pair

  // The gradient of a relu is masked two at a time, in f16.
  // CHECK-DAG: set.gt.u32.f16x2 [[MASK:%r[0-9]+]], [[A0]],
  // CHECK-DAG: cvt.rn.f16x2.f32 [[PAIR:%r[0-9]+]], [[D3]], [[D2]];
  // CHECK-DAG: and.b32 {{%r[0-9]+}}, [[PAIR]], [[MASK]];
  %kept = arith.extf %a#0 : !pair to vector<2xf32>
  %k0 = vector.extract %kept[0] : f32 from vector<2xf32>
  %k1 = vector.extract %kept[1] : f32 from vector<2xf32>
  %on0 = arith.cmpf ogt, %k0, %zero : f32
  %on1 = arith.cmpf ogt, %k1, %zero : f32
  %g0 = arith.select %on0, %d#2, %zero : f32
  %g1 = arith.select %on1, %d#3, %zero : f32
  %h0 = arith.truncf %g0 : f32 to f16
  %h1 = arith.truncf %g1 : f32 to f16
  %masked = vector.from_elements %h0, %h1 : !pair
  // CHECK: stmatrix.sync.aligned.m8n8.x4.shared.b16
  thread.store_fragments (%active, %masked, %b#2, %b#3), %tile[%row + 512] : !pair, !pair, !pair, !pair

  // CHECK: mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32
  // CHECK: mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32
  %e = arith.truncf %wide : vector<2xf32> to !brains
  %f:4 = thread.mma (%e, %e, %e, %e) (%e, %e) (%d#0, %d#1, %d#2, %d#3)
      : (!brains, !brains, !brains, !brains) (!brains, !brains) -> f32, f32, f32, f32
  %g:4 = thread.mma (%f#0, %f#1, %f#2, %f#3) (%d#0, %d#1) (%zero, %zero, %zero, %zero)
      : (f32, f32, f32, f32) (f32, f32) -> f32, f32, f32, f32

  // CHECK: shfl.sync.bfly.b32 {{.*}}, 4, 31, -1;
  // With a rounding mode, the driver does not fuse these.
  // CHECK: mul.rn.f32
  // CHECK: add.rn.f32
  %other = thread.shuffle %g#0 xor 4 : f32
  %product = arith.mulf %other, %g#1 : f32
  %sum = arith.addf %product, %g#2 : f32
  // CHECK-NOT: cvt.rn.bf16.f32
  // CHECK: cvt.rn.bf16x2.f32 [[ROUNDED:%r[0-9]+]],
  // CHECK-NOT: cvt.f32.bf16
  // CHECK: st.global{{.*}}[[ROUNDED]]
  %narrow = arith.truncf %sum : f32 to bf16
  %rounded = arith.extf %narrow : bf16 to f32
  thread.store %rounded, %out[%id + 0] : !thread.buffer, f32
}
