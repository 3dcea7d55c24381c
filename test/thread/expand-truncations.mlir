// RUN: nnc-opt %s --thread-expand-truncations | FileCheck %s --implicit-check-not=arith.truncf

thread.kernel @round threads 1 writable [true] {
^bb0(%data: !thread.buffer):
  %id = thread.id
  %x = thread.load %data[%id + 0] : !thread.buffer, vector<2xf32>
  // CHECK: arith.bitcast {{.*}} : vector<2xi16> to vector<2xf16>
  %half = arith.truncf %x : vector<2xf32> to vector<2xf16>
  thread.store %half, %data[%id + 0] : !thread.buffer, vector<2xf16>
  // CHECK: arith.bitcast {{.*}} : vector<2xi16> to vector<2xbf16>
  %brain = arith.truncf %x : vector<2xf32> to vector<2xbf16>
  thread.store %brain, %data[%id + 2] : !thread.buffer, vector<2xbf16>
}
