//! What scans say of heaps whose holders are known.
