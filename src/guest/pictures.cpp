#include "sandkeep/guest/pictures.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_ONLY_GIF
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/layout.hpp"

namespace sandkeep::guest {
namespace {

constexpr std::uint64_t max_picture_file = 256 * mib;

struct Bitmap {
  std::size_t width = 0;
  std::size_t height = 0;
  std::unique_ptr<stbi_uc, void (*)(void*)> rgba{nullptr, stbi_image_free};
};

Bitmap decode_picture(std::string_view picture) {
  int width = 0;
  int height = 0;
  Bitmap bitmap;
  bitmap.rgba.reset(stbi_load_from_memory(reinterpret_cast<const stbi_uc*>(picture.data()),
                                          static_cast<int>(picture.size()), &width, &height,
                                          nullptr, STBI_rgb_alpha));
  if (!bitmap.rgba) {
    fail(ErrorCode::invalid, "the image cannot be decoded ({})", stbi_failure_reason());
  }
  bitmap.width = width;
  bitmap.height = height;
  return bitmap;
}

/// The mean colour of a rectangle, laid over white.
std::array<stbi_uc, 3> mean_colour(const Bitmap& bitmap, std::size_t left, std::size_t right,
                                   std::size_t top, std::size_t bottom) {
  std::array<std::uint64_t, 3> sums{};
  for (std::size_t y = top; y < bottom; ++y) {
    for (std::size_t x = left; x < right; ++x) {
      const stbi_uc* pixel = bitmap.rgba.get() + 4 * (y * bitmap.width + x);
      for (int c = 0; c < 3; ++c) sums[c] += pixel[c] * pixel[3] + 255 * (255 - pixel[3]);
    }
  }
  const std::uint64_t weight = 255 * (right - left) * (bottom - top);
  return {stbi_uc(sums[0] / weight), stbi_uc(sums[1] / weight), stbi_uc(sums[2] / weight)};
}

std::string shrink_to_jpeg(const Bitmap& bitmap, std::size_t side) {
  const std::size_t longest = std::max(bitmap.width, bitmap.height);
  const std::size_t width = std::max<std::size_t>(bitmap.width * side / longest, 1);
  const std::size_t height = std::max<std::size_t>(bitmap.height * side / longest, 1);
  std::vector<std::array<stbi_uc, 3>> pixels;
  pixels.reserve(width * height);
  for (std::size_t y = 0; y < height; ++y) {
    for (std::size_t x = 0; x < width; ++x) {
      pixels.push_back(mean_colour(bitmap, x * bitmap.width / width, (x + 1) * bitmap.width / width,
                                   y * bitmap.height / height, (y + 1) * bitmap.height / height));
    }
  }
  std::string jpeg;
  const auto append = [](void* target, void* bytes, int size) {
    static_cast<std::string*>(target)->append(static_cast<char*>(bytes), size);
  };
  constexpr int quality = 85;
  stbi_write_jpg_to_func(append, &jpeg, static_cast<int>(width), static_cast<int>(height), 3,
                         pixels.data(), quality);
  return jpeg;
}

bool is_gif(std::string_view start) {
  return start.starts_with("GIF87a") || start.starts_with("GIF89a");
}

}  // namespace

bool is_picture(std::string_view start) {
  return start.starts_with("\x89PNG\r\n") || start.starts_with("\xff\xd8\xff") || is_gif(start);
}

std::string fit_picture(std::string picture, std::size_t max_bytes) {
  const Bitmap bitmap = decode_picture(picture);
  const std::size_t longest = std::max(bitmap.width, bitmap.height);
  if (longest <= max_picture_side && picture.size() <= max_bytes && !is_gif(picture)) {
    return picture;
  }
  std::size_t side = std::min<std::size_t>(longest, max_picture_side);
  for (picture = shrink_to_jpeg(bitmap, side); picture.size() > max_bytes && side > 16;) {
    side = side * 3 / 4;
    picture = shrink_to_jpeg(bitmap, side);
  }
  return picture;
}

std::string preview_picture(const Launcher& launcher, const fs::path& path, std::size_t max_bytes) {
  return run_checked(
      launcher.shepherded({{layout::agent, "preview", path, std::to_string(max_bytes)}}),
      std::chrono::seconds(30));
}

int preview_main(std::span<char*> arguments) {
  if (fs::file_size(arguments[0]) > max_picture_file) {
    fail(ErrorCode::invalid, "the image is over the limit of {}", format_size(max_picture_file));
  }
  write_all(STDOUT_FILENO, fit_picture(read_file(arguments[0]), leading_number(arguments[1])),
            "the preview");
  return 0;
}

}  // namespace sandkeep::guest
