#include "sandkeep/base/media_type.hpp"

#include <map>

#include "sandkeep/base/text.hpp"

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
  const auto found = types.find(lower_case(name.extension().native()));
  return found == types.end() ? unknown_media_type : found->second;
}

}  // namespace sandkeep
