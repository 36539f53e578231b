#include "ops/transfer.h"

#include <optional>

#include "ops/backends.h"

namespace strew {
namespace {

constexpr int kHost = 0;
constexpr int kDevice = 1;
// The two ends of the bus: the views themselves where they are dense already, otherwise scratch.
constexpr int kHostEnd = 2;
constexpr int kDeviceEnd = 3;

constexpr int64_t kPieceBytes = int64_t{64} << 20;

class Transfer {
 public:
  Transfer(const Walk& walk, bool conjugate, const Stream& stream)
      : walk_(walk), conjugate_(conjugate), stream_(stream) {
    if (stream.executor() != nullptr) host_stream_ = host_stream_.with(*stream.executor());
    walk_.simplify();
    const Operand& host = walk_.operands[kHost];
    const int64_t bytes = std::min(walk_.pack(kHostEnd, kHost) * host.size(), kPieceBytes);
    const auto lies_as_packed = [](const Axis& axis) {
      return axis.stride[kDevice] == axis.stride[kHostEnd];
    };
    if (!walk_.is_packed(kHost)) host_end_.emplace(bytes, host_stream_, runtime_of(host_stream_));
    if (conjugate || host.dtype != walk_.operands[kDevice].dtype ||
        !std::ranges::all_of(walk_.axes, lies_as_packed)) {
      device_end_.emplace(bytes, stream, runtime_of(stream));
    }
  }

  void upload() const {
    for_each_load([&](const Walk& piece, size_t bytes) {
      if (host_end_) on_host(piece.pair(kHostEnd, kHost));
      send(piece, kDeviceEnd, kHostEnd, bytes);
      if (device_end_) on_device(piece.pair(kDevice, kDeviceEnd));
      if (host_end_) stream_.synchronize();
    });
  }

  void download() const {
    for_each_load([&](const Walk& piece, size_t bytes) {
      if (device_end_) on_device(piece.pair(kDeviceEnd, kDevice));
      send(piece, kHostEnd, kDeviceEnd, bytes);
      stream_.synchronize();
      if (host_end_) on_host(piece.pair(kHost, kHostEnd));
    });
  }

 private:
  template <typename Visit>
  void for_each_load(Visit&& visit) const {
    const Operand& host = walk_.operands[kHost];
    const int64_t limit = host_end_ || device_end_ ? kPieceBytes / host.size() : walk_.count();
    for_each_piece(walk_, limit, [&](Walk piece) {
      auto& operands = piece.operands;
      operands[kHostEnd] = host_end_ ? Operand(host_end_->data(), host.dtype) : operands[kHost];
      operands[kDeviceEnd] =
          device_end_ ? Operand(device_end_->data(), host.dtype) : operands[kDevice];
      piece.pack(kHostEnd, kHost);
      const int64_t count = piece.pack(kDeviceEnd, kHost);
      visit(piece, count * host.size());
    });
  }

  void on_host(const Walk& walk) const {
    operators_of(host_stream_).copy(plan_copy(walk), host_stream_);
  }
  void on_device(const Walk& walk) const {
    operators_of(stream_).copy(plan_copy(walk, conjugate_), stream_);
  }
  void send(const Walk& piece, int to, int from, size_t bytes) const {
    runtime_of(stream_).transfer(piece.operands[to].at(), piece.operands[from].at(), bytes,
                                 to == kHostEnd ? Toward::Host : Toward::Device, stream_);
  }

  Walk walk_;
  bool conjugate_;
  const Stream& stream_;
  Stream host_stream_;
  std::optional<Scratch> host_end_;
  std::optional<Scratch> device_end_;
};

}  // namespace

void upload(const Walk& walk, bool conjugate, const Stream& stream) {
  Transfer(walk.pair(kSrc, kDst), conjugate, stream).upload();
}

void download(const Walk& walk, bool conjugate, const Stream& stream) {
  Transfer(walk, conjugate, stream).download();
}

}  // namespace strew
