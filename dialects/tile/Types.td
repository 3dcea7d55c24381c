#ifndef NNC_TILE_TYPES_TD
#define NNC_TILE_TYPES_TD

include "dialects/tile/Enums.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"

def Tile_Dialect : Dialect {
  let name = "tile";
  let cppNamespace = "::nnc::tile";
  let summary = "What a workgroup does, on small two-dimensional values";
  let description = [{
    Tile code is these ops with `scf.for` on i32, scalar `arith.constant`, `thread.launch_constant`,
    `thread.workgroup` and `thread.workgroups`. A value that is the same everywhere is a plain
    scalar. u8 is i8. A narrow float may be held as f32 until it is stored. Shapes are exact: the
    lowering pads them as the device needs, and keeps that padding out of sums and memory.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::nnc::thread::ThreadDialect"];
  let hasConstantMaterializer = 1;
  let useDefaultTypePrinterParser = 1;
  let useDefaultAttributePrinterParser = 1;
}

def LayoutAttr : AttrDef<Tile_Dialect, "Layout"> {
  let mnemonic = "layout";
  let summary = "which thread holds which element of a tile";
  let description = [{
    The tile is cut into blocks, `width` columns wide, and `kind` says who holds one. The holders
    form a grid of `down` x `across` that is laid over the blocks again and again. With
    `<threads, 2, 2 x 3>` a 4x12 tile is held by these threads:

        0 0 1 1 2 2 0 0 1 1 2 2
        3 3 4 4 5 5 3 3 4 4 5 5
        0 0 1 1 2 2 0 0 1 1 2 2
        3 3 4 4 5 5 3 3 4 4 5 5

    The grid has a place for every holder in the workgroup; those beyond the tile hold padding.
    With a `height`, each holder takes so many blocks in a row before the next one down has its turn.
  }];
  let parameters = (ins EnumParameter<LayoutKind>:$kind, "int64_t":$width, "int64_t":$down,
                        "int64_t":$across, DefaultValuedParameter<"int64_t", "1">:$height);
  let assemblyFormat = "`<` $kind `,` $width `,` $down `x` $across (`,` `height` $height^)? `>`";
  let genVerifyDecl = 1;
}

def TileType : TypeDef<Tile_Dialect, "Tile"> {
  let mnemonic = "tile";
  let summary = "a matrix in the registers of a workgroup";
  let description = [{
    `!tile.tile<64, 32, f16>` has 64 rows. A size of 0, written `*`, says that the value does not
    vary along that axis, so it combines with any size there; a size of 1 does not.
  }];
  let parameters = (ins "int64_t":$rows, "int64_t":$cols, "::mlir::Type":$element,
                        OptionalParameter<"LayoutAttr">:$layout);
  let assemblyFormat = [{
    `<` custom<Size>($rows) `,` ` ` custom<Size>($cols) `,` $element (`,` $layout^)? `>`
  }];
  let genVerifyDecl = 1;
}

def MatrixType : TypeDef<Tile_Dialect, "Matrix"> {
  let mnemonic = "matrix";
  let summary = "a matrix in shared or device memory";
  let description = [{
    Element (r, c) is at `c / panel * panel_stride + r * row_stride + c % panel`. Where a matmul
    reads it, it is padded with zeros to the device's block size.

    With `lane_order`, a panel has 16 columns, and the 256 elements of each 16 rows of it are
    permuted: each lane's eight of a right operand, in the order of `mma.sync`, lie together.

    A `swizzled` one is only copied to, and read by warpgroup MMAs; `thread.warpgroup_mma` has its order.
  }];
  let parameters = (ins "int64_t":$rows, "int64_t":$cols, "::mlir::Type":$element,
                        "int64_t":$panel, "int64_t":$row_stride, "int64_t":$panel_stride,
                        DefaultValuedParameter<"bool", "false">:$lane_order,
                        DefaultValuedParameter<"bool", "false">:$swizzled);
  let assemblyFormat = [{
    `<` $rows `,` $cols `,` $element `,` struct($panel, $row_stride, $panel_stride, $lane_order,
                                                 $swizzled) `>`
  }];
  let genVerifyDecl = 1;
}

#endif
