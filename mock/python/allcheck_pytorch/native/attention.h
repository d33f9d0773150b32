// Chooses the backend of scaled_dot_product_attention by an H100's main limits. ops_attention.py has the backends.
#pragma once

namespace allcheck {

void install_attention();

} // namespace allcheck
