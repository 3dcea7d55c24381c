// What an emulated kernel and Warps.c, which is linked into it, agree on.
#pragma once

/// Why a thread stops. All lanes of its warp must stop at the same op; for a barrier or the end,
/// all threads of the workgroup.
///
/// The operands are the first words of the thread's record, in the order of the op's, and the
/// results replace them. An op's address or mask is the argument of `nncMeet`.
enum Meeting {
  kMeetEnd,
  kMeetBarrier,
  kMeetShuffle,
  kMeetMmaF16,
  kMeetMmaBf16,
  kMeetMmaTf32,
  kMeetLoadFragments,
  kMeetLoadTransposedFragments,
  kMeetStoreFragments,
};

enum { kThreadRecordBytes = 80 };
