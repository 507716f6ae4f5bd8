#include "sandkeep/web/upload.hpp"

#include "sandkeep/base/crypto.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep::web {
namespace {

constexpr Duration agent_patience = std::chrono::minutes(5);

constexpr std::string_view upload_style = R"(
:root { color-scheme: light dark; font: 1rem/1.5 system-ui, sans-serif }
body { max-width: 34rem; margin: 15vh auto; padding: 0 1rem; overflow-wrap: anywhere }
input, button { font: inherit } progress { width: 100% }
)";

// It takes the path from its own address, so that the server writes nobody's text into the page.
constexpr std::string_view upload_script = R"(
const [form, progress, outcome] = ["form", "progress", "output"].map((tag) => document.querySelector(tag));
document.querySelector("code").textContent = decodeURIComponent(location.pathname.replace(/^(\/[^/]*){2}/, ""));
form.onsubmit = (event) => {
  event.preventDefault();
  const request = new XMLHttpRequest();
  request.open("PUT", location.pathname);
  request.setRequestHeader("Content-Type", "application/octet-stream");
  request.responseType = "json";
  request.upload.onprogress = ({ loaded, total }) => { progress.value = loaded / total; };
  request.onloadend = () => {
    progress.hidden = true;
    form.hidden = request.status === 201;
    outcome.textContent = form.hidden ? "Uploaded. You can go back to your chat."
      : `Not uploaded: ${request.response?.error ?? "the connection broke, or the file is too large"}`;
  };
  [form.hidden, progress.hidden, outcome.textContent] = [true, false, ""];
  request.send(form.file.files[0]);
};
)";

constexpr std::string_view upload_markup = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Upload to sandkeep</title><style>{}</style>
<h1>Upload a file</h1>
<p>It will be stored in the sandbox as <code></code>. This link works once.</p>
<form><input type="file" name="file" aria-label="The file" required> <button>Upload</button></form>
<progress hidden></progress><p><output></output></p>
<script>{}</script></html>
)";

Task<> send_pieces(Client& client, sandbox::Sandbox& sandbox, guest::FilePiece& piece) {
  const sandbox::Details& details = sandbox.record().details;
  const std::uint64_t limit = details.resources.disk_limit;
  const std::uint64_t room = limit - std::min(limit, details.disk_used);
  for (std::string bytes; !piece.last;) {
    const std::string more = co_await client.read_piece(room);
    bytes += more;
    piece.last = more.empty();
    if (bytes.size() < mib && !piece.last) continue;
    const std::size_t count = bytes.size();
    sandbox.require_live();
    sandbox.disk().reserve(count);
    co_await sandbox.ask("write", {piece, std::exchange(bytes, {})}, deadline_in(agent_patience));
    piece.offset += count;
  }
}

/// Gives back the space of the pieces that arrived.
Task<> discard_pieces(std::shared_ptr<sandbox::Sandbox> sandbox, guest::FilePiece piece) {
  sandbox->require_live();
  piece.abandon = true;
  co_await sandbox->ask("write", {piece}, deadline_in(agent_patience));
  co_await sandbox->disk().measure();
}

}  // namespace

Task<std::uint64_t> receive_upload(Client& client, std::shared_ptr<sandbox::Sandbox> sandbox,
                                   fs::path path) {
  sandbox->require_live();
  const sandbox::Sandbox::Use use = sandbox->use();
  guest::FilePiece piece{.path = path, .upload = random_token(16), .last = false};
  std::exception_ptr failure;
  try {
    co_await send_pieces(client, *sandbox, piece);
    co_return piece.offset;
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  if (piece.offset > 0) co_await failure_of(discard_pieces(sandbox, piece));
  std::rethrow_exception(failure);
}

Response upload_page() {
  Response page =
      respond("text/html; charset=utf-8", fmt::format(upload_markup, upload_style, upload_script));
  page.headers.set(
      "Content-Security-Policy",
      fmt::format("default-src 'none'; style-src 'sha256-{}'; script-src 'sha256-{}'; "
                  "connect-src 'self'; frame-ancestors 'none'",
                  encode_base64(sha256(upload_style)), encode_base64(sha256(upload_script))));
  return page;
}

}  // namespace sandkeep::web
