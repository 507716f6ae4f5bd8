#pragma once

namespace sandkeep::config {

class TableReader;

/// Who may come in, and what each account may use.
struct Accounts {};

/// Reads its keys from the top of the document.
Accounts read_accounts(TableReader& top);

}  // namespace sandkeep::config
