// Stands in for fusermount, which rclone runs to get a mount. The daemon has made the mount
// already, and left its device open as descriptor 4, so this only hands that over, and needs no
// privilege.

#include <sys/socket.h>

#include <array>
#include <cstdlib>
#include <cstring>

int main() {
  const int device = 4;
  const char* channel = std::getenv("_FUSE_COMMFD");
  if (channel == nullptr) return 0;  // A request to unmount, which is the daemon's business too.

  char byte = 0;
  iovec content{.iov_base = &byte, .iov_len = 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof device)> control{};
  const msghdr message{.msg_iov = &content,
                       .msg_iovlen = 1,
                       .msg_control = control.data(),
                       .msg_controllen = control.size()};
  cmsghdr* rights = CMSG_FIRSTHDR(&message);
  rights->cmsg_len = CMSG_LEN(sizeof device);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(rights), &device, sizeof device);
  return ::sendmsg(static_cast<int>(std::strtol(channel, nullptr, 10)), &message, 0) == 1 ? 0 : 1;
}
