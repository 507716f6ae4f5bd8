#include "sandkeep/base/media_type.hpp"

#include <algorithm>
#include <map>

namespace sandkeep {

std::string_view media_type_of(const std::filesystem::path& name) {
  static const std::map<std::string_view, std::string_view> types{
      {".css", "text/css"},
      {".csv", "text/csv"},
      {".gif", "image/gif"},
      {".gz", "application/gzip"},
      {".html", "text/html"},
      {".ipynb", "application/x-ipynb+json"},
      {".jpeg", "image/jpeg"},
      {".jpg", "image/jpeg"},
      {".js", "text/javascript"},
      {".json", "application/json"},
      {".log", "text/plain"},
      {".md", "text/markdown"},
      {".parquet", "application/vnd.apache.parquet"},
      {".pdf", "application/pdf"},
      {".png", "image/png"},
      {".py", "text/x-python"},
      {".svg", "image/svg+xml"},
      {".tsv", "text/tab-separated-values"},
      {".txt", "text/plain"},
      {".webp", "image/webp"},
      {".xml", "application/xml"},
      {".yaml", "application/yaml"},
      {".zip", "application/zip"}};
  std::string extension = name.extension();
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char letter) { return std::tolower(letter); });
  const auto found = types.find(extension);
  return found == types.end() ? unknown_media_type : found->second;
}

}  // namespace sandkeep
