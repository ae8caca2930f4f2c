//! Lists of weak references that do not grow with the dead ones.

use std::sync::Weak;

/// Sweeps the list only when it is full, and then leaves room for as many again, so a push takes constant time.
pub fn push_weak<T: ?Sized>(list: &mut Vec<Weak<T>>, item: Weak<T>) {
    if list.len() == list.capacity() {
        list.retain(|item| item.strong_count() > 0);
        list.reserve(list.len());
    }
    list.push(item);
}
