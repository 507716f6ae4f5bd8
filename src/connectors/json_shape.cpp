#include "sandkeep/connectors/json_shape.hpp"

#include <bitset>
#include <list>

#include "sandkeep/base/json.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/connectors/json_stream.hpp"

namespace sandkeep::connectors {
namespace {

constexpr std::size_t max_outline_depth = 6;
constexpr std::size_t max_outline_keys = 60;
constexpr std::size_t max_outline_nodes = 5000;
constexpr std::array kind_names{"object", "array", "string", "number", "boolean", "null"};

/// All the values at one place in a document, such as every row's `id`.
struct Place {
  std::string key;
  std::bitset<kind_names.size()> kinds;
  std::uint64_t values = 0;
  std::uint64_t objects = 0;
  std::uint64_t shortest = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t longest = 0;
  std::list<Place> members;
  bool more_members = false;
  std::unique_ptr<Place> items;
};

class PlaceSurvey final : public JsonListener {
 public:
  [[nodiscard]] const Place& top() const { return top_; }
  [[nodiscard]] std::uint64_t fingerprint() const { return fingerprint_; }

  void begin(JsonKind kind) override {
    Place* const place = open_.empty() ? &top_ : open_.back().next;
    if (!open_.empty()) ++open_.back().length;
    if (place != nullptr) {
      place->kinds.set(std::to_underlying(kind));
      ++place->values;
      if (kind == JsonKind::object) ++place->objects;
      if (kind == JsonKind::array && !place->items && may_grow()) {
        place->items = std::make_unique<Place>();
      }
    }
    if (is_container(kind)) open_.push_back({place, place ? place->items.get() : nullptr});
  }

  void key(const std::string& name) override {
    Place* const object = open_.back().place;
    if (object != nullptr) open_.back().next = member_of(*object, name);
  }

  void piece(std::string_view bytes) override { hash_.add(bytes); }

  void end(JsonKind kind) override {
    if (!is_container(kind)) {
      fingerprint_ += hash_.take();
      return;
    }
    if (const Open& closed = open_.back(); kind == JsonKind::array && closed.place != nullptr) {
      closed.place->shortest = std::min(closed.place->shortest, closed.length);
      closed.place->longest = std::max(closed.place->longest, closed.length);
    }
    open_.pop_back();
  }

 private:
  /// Its places are null where the survey has stopped looking.
  struct Open {
    Place* place = nullptr;
    Place* next = nullptr;
    std::uint64_t length = 0;
  };

  bool may_grow() { return open_.size() <= max_outline_depth && ++nodes_ <= max_outline_nodes; }

  Place* member_of(Place& object, const std::string& name) {
    for (Place& member : object.members) {
      if (member.key == name) return &member;
    }
    if (object.members.size() < max_outline_keys && name.size() <= 200 && may_grow()) {
      return &object.members.emplace_back(Place{.key = name});
    }
    object.more_members = true;
    return nullptr;
  }

  Place top_;
  std::vector<Open> open_;
  std::size_t nodes_ = 0;
  ScalarHash hash_;
  std::uint64_t fingerprint_ = 0;
};

std::string outline_of(const Place& place, std::size_t depth);

std::string outline_of_object(const Place& place, std::size_t depth) {
  if (depth == 0) return "{…}";
  std::vector<std::string> members;
  members.reserve(place.members.size() + 1);
  for (const Place& member : place.members) {
    members.push_back(fmt::format("{}{}: {}", dump_json(member.key),
                                  member.values < place.objects ? "?" : "",
                                  outline_of(member, depth - 1)));
  }
  if (place.more_members) members.emplace_back("…");
  return "{" + join(members, ", ") + "}";
}

std::string outline_of_array(const Place& place, std::size_t depth) {
  if (place.longest == 0) return "[]";
  const std::string least =
      place.shortest == place.longest ? "" : fmt::format("{} to ", place.shortest);
  return fmt::format("[{}{} × {}]", least, place.longest,
                     place.items ? outline_of(*place.items, depth) : "…");
}

/// Objects are opened up `depth` levels down.
std::string outline_of(const Place& place, std::size_t depth) {
  std::vector<std::string> forms;
  for (std::size_t index = 0; index < kind_names.size(); ++index) {
    if (!place.kinds[index]) continue;
    const auto kind = static_cast<JsonKind>(index);
    if (kind == JsonKind::object) forms.push_back(outline_of_object(place, depth));
    if (kind == JsonKind::array) forms.push_back(outline_of_array(place, depth));
    if (!is_container(kind)) forms.emplace_back(kind_names.at(index));
  }
  return join(forms, " | ");
}

}  // namespace

std::optional<JsonShape> json_shape_of(const Spool& text, std::size_t max_bytes) {
  PlaceSurvey survey;
  JsonStream stream(survey);
  bool first = true;
  text.scan([&](std::string_view bytes) {
    const bool marked = std::exchange(first, false) && bytes.starts_with(utf8_mark);
    return stream.feed(bytes.substr(marked ? utf8_mark.size() : 0));
  });
  if (!stream.finish()) return std::nullopt;
  std::size_t depth = max_outline_depth;
  while (depth > 1 && outline_of(survey.top(), depth).size() > max_bytes) --depth;
  return JsonShape{abbreviate(outline_of(survey.top(), depth), max_bytes), survey.top().values,
                   survey.fingerprint()};
}

}  // namespace sandkeep::connectors
