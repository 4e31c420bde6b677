// Lets the user move and scale a picture within a frame.

/**
 * @param {HTMLElement} frame
 * @param {HTMLElement} content
 */
export function panZoom(frame, content) {
  let x = 0, y = 0, scale = 1, fitted = true;
  const apply = () => (content.style.transform = `translate(${Math.round(x)}px, ${Math.round(y)}px) scale(${scale})`);

  function fit() {
    const { offsetWidth: width, offsetHeight: height } = content;
    if (width === 0) return;
    scale = Math.min(1.15, (frame.clientWidth - 8) / width, (frame.clientHeight - 48) / height);
    x = (frame.clientWidth - width * scale) / 2;
    y = (frame.clientHeight - height * scale) / 2;
    fitted = true;
    apply();
  }

  /** @param {number} factor */
  function zoom(factor, aroundX = frame.clientWidth / 2, aroundY = frame.clientHeight / 2) {
    const next = Math.min(3, Math.max(Math.min(scale, 0.1), scale * factor));
    x = aroundX - ((aroundX - x) * next) / scale;
    y = aroundY - ((aroundY - y) * next) / scale;
    scale = next;
    move(0, 0);
  }

  /**
   * @param {number} right
   * @param {number} down
   */
  function move(right, down) {
    x += right;
    y += down;
    fitted = false;
    apply();
  }

  /**
   * Brings a part of the picture into view, at a size that can be read.
   * @param {Element} part
   */
  function reveal(part) {
    const small = scale < 0.6;
    if (small) zoom(0.85 / scale);
    const inner = part.getBoundingClientRect(), outer = frame.getBoundingClientRect();
    if (small || inner.left < outer.left || inner.right > outer.right || inner.top < outer.top || inner.bottom > outer.bottom) {
      move((outer.left + outer.right - inner.left - inner.right) / 2, (outer.top + outer.bottom - inner.top - inner.bottom) / 2);
    }
  }

  frame.addEventListener("wheel", (event) => {
    event.preventDefault();
    const { left, top } = frame.getBoundingClientRect();
    if (event.ctrlKey || event.metaKey) zoom(Math.exp(-event.deltaY / 300), event.clientX - left, event.clientY - top);
    else move(-event.deltaX, -event.deltaY);
  }, { passive: false });

  // A drag begins only after a few pixels, so that a shaky click still selects.
  let travelled = 0;
  frame.addEventListener("pointerdown", () => (travelled = 0));
  frame.addEventListener("pointermove", (event) => {
    if (event.buttons !== 1 || (travelled += Math.hypot(event.movementX, event.movementY)) < 5) return;
    frame.setPointerCapture(event.pointerId);
    move(event.movementX, event.movementY);
  });
  frame.addEventListener("click", (event) => travelled >= 5 && event.detail > 0 && event.stopImmediatePropagation(), true);

  const resizes = new ResizeObserver(() => fitted && fit());
  resizes.observe(frame);
  resizes.observe(content);
  return { fit, zoom, reveal };
}
