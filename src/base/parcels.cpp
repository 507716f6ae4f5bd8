#include "sandkeep/base/parcels.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace sandkeep {
namespace {

struct alignas(cmsghdr) AttachmentSpace : std::array<char, CMSG_SPACE(sizeof(int))> {};

}  // namespace

ssize_t send_parcel(int socket, std::string_view head, std::string_view tail,
                    const Fd& attachment) {
  std::array<iovec, 2> data{{{const_cast<char*>(head.data()), head.size()},
                             {const_cast<char*>(tail.data()), tail.size()}}};
  msghdr message{.msg_iov = data.data(), .msg_iovlen = data.size()};
  AttachmentSpace control{};
  if (attachment) {
    message.msg_control = control.data();
    message.msg_controllen = control.size();
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    header->cmsg_len = CMSG_LEN(sizeof(int));
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    const int number = attachment.get();
    std::memcpy(CMSG_DATA(header), &number, sizeof number);
  }
  return ::sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

std::optional<Parcel> receive_parcel(int socket) {
  std::array<char, 256> label{};
  iovec data{label.data(), label.size()};
  AttachmentSpace control{};
  msghdr message{.msg_iov = &data,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
  const ssize_t size = ::recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (size < 0) return errno == EAGAIN ? std::nullopt : std::optional(Parcel());
  int number = -1;
  if (const cmsghdr* header = CMSG_FIRSTHDR(&message);
      header != nullptr && header->cmsg_type == SCM_RIGHTS) {
    std::memcpy(&number, CMSG_DATA(header), sizeof number);
  }
  return Parcel{std::string(label.data(), size), Fd(number)};
}

}  // namespace sandkeep
