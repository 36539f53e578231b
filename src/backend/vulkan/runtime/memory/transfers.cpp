#include "backend/vulkan/runtime/memory/transfers.h"

#include <algorithm>
#include <cstring>

namespace strew::vulkan {

Transfers::Transfers(Context& context, Timeline& timeline, Memory& memory)
    : timeline_(timeline), memory_(memory) {
  if (context.hardware().is_unified) return;
  stages_ = Buffer::allocate(context, 2 * kStageBytes, {kHostMemory, kMappedMemory});
}

void Transfers::upload(void* device, const void* host, size_t bytes) {
  const Place place = memory_.locate(device, bytes);
  if (!stages_) {
    timeline_.wait();
    std::memcpy(place.host(), host, bytes);
  } else {
    upload_in_stages(place, static_cast<const std::byte*>(host), bytes);
  }
}

void Transfers::download(void* host, const void* device, size_t bytes) {
  const Place place = memory_.locate(device, bytes);
  if (!stages_) {
    timeline_.wait();
    std::memcpy(host, place.host(), bytes);
  } else {
    download_in_stages(static_cast<std::byte*>(host), place, bytes);
  }
}

void Transfers::upload_in_stages(Place device, const std::byte* host, size_t bytes) {
  const std::lock_guard lock(mutex_);
  for (size_t done = 0; done < bytes; done += kStageBytes) {
    const size_t piece = std::min(kStageBytes, bytes - done);
    const Place stage = claim(piece);
    std::memcpy(stage.host(), host + done, piece);
    last_use_[current_] = timeline_.copy({device.buffer, device.offset + done}, stage, piece);
    if (bytes >= kStageBytes) timeline_.submit(last_use_[current_]);
  }
}

void Transfers::download_in_stages(std::byte* host, Place device, size_t bytes) {
  struct Piece {
    Place stage;
    size_t bytes;
    Tick tick;
  };
  const auto request = [&](size_t done) {
    const size_t piece = std::min(kStageBytes, bytes - done);
    const Place stage = claim(piece);
    last_use_[current_] = timeline_.copy(stage, {device.buffer, device.offset + done}, piece);
    timeline_.submit(last_use_[current_]);
    return Piece{stage, piece, last_use_[current_]};
  };

  const std::lock_guard lock(mutex_);
  Piece next = request(0);
  for (size_t done = 0; done < bytes; done += kStageBytes) {
    const Piece piece = next;
    if (done + kStageBytes < bytes) next = request(done + kStageBytes);
    timeline_.wait(piece.tick);
    std::memcpy(host + done, piece.stage.host(), piece.bytes);
  }
}

Place Transfers::claim(size_t bytes) {
  if (claimed_ + bytes > kStageBytes) {
    timeline_.wait(last_use_[1 - current_]);
    current_ = 1 - current_;
    claimed_ = 0;
  }
  const Place place{&*stages_, current_ * kStageBytes + claimed_};
  claimed_ += align_up(bytes, Memory::kAlignment);
  return place;
}

}  // namespace strew::vulkan
