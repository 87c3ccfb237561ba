#include <algorithm>

#include "sim.h"

using namespace sim;

namespace {

CUarray createArray(const CUDA_ARRAY3D_DESCRIPTOR& shape) {
  // A block-compressed format stands for those whose elements are no whole number of bytes.
  require(shape.Format == CU_AD_FORMAT_UNSIGNED_INT8 || shape.Format == CU_AD_FORMAT_FLOAT ||
          shape.Format == CU_AD_FORMAT_BC1_UNORM);
  const size_t channelBytes = shape.Format == CU_AD_FORMAT_FLOAT ? 4 : 1;
  const size_t rowBytes = shape.Width * shape.NumChannels * channelBytes;
  const size_t rows = std::max<size_t>(shape.Height, 1) * std::max<size_t>(shape.Depth, 1);
  return state().arrays.add({shape, rowBytes, std::vector<std::byte>(rowBytes * rows)});
}

}  // namespace

CUresult cuArray3DCreate(CUarray* array, const CUDA_ARRAY3D_DESCRIPTOR* descriptor) {
  return answer(array, [&] { return createArray(*descriptor); });
}

CUresult cuArrayCreate(CUarray* array, const CUDA_ARRAY_DESCRIPTOR* flat) {
  return answer(array, [&] {
    return createArray({flat->Width, flat->Height, 0, flat->Format, flat->NumChannels});
  });
}

CUresult cuArray3DGetDescriptor(CUDA_ARRAY3D_DESCRIPTOR* descriptor, CUarray array) {
  return answer(descriptor, [&] { return state().arrays[array].descriptor; });
}

CUresult cuArrayDestroy(CUarray array) {
  return call([&] { state().arrays.remove(array); });
}

CUresult cuMipmappedArrayCreate(CUmipmappedArray* mipmap, const CUDA_ARRAY3D_DESCRIPTOR* descriptor,
                                unsigned levels) {
  return answer(mipmap, [&] {
    CUmipmappedArray_st created;
    for (CUDA_ARRAY3D_DESCRIPTOR shape = *descriptor; created.levels.size() < levels;) {
      created.levels.push_back(createArray(shape));
      for (size_t* side : {&shape.Width, &shape.Height, &shape.Depth})
        *side = *side > 1 ? *side / 2 : *side;
    }
    return state().mipmaps.add(created);
  });
}

CUresult cuMipmappedArrayGetLevel(CUarray* array, CUmipmappedArray mipmap, unsigned level) {
  return answer(array, [&] {
    require(level < state().mipmaps[mipmap].levels.size());
    return mipmap->levels[level];
  });
}

CUresult cuMipmappedArrayDestroy(CUmipmappedArray mipmap) {
  return call([&] {
    for (CUarray level : state().mipmaps[mipmap].levels) state().arrays.remove(level);
    state().mipmaps.remove(mipmap);
  });
}
