// SVG elements for the stage, in the image's pixel coordinates.

export function createSvgElement(tagName, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tagName);
  setAttributes(element, attributes);
  return element;
}

export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
}

export const createPolygon = (points) => createSvgElement("polygon", { points: points.join(" ") });

export const createPolyline = (points) => createSvgElement("polyline", { points: points.join(" ") });

// Zero-length segments: their round caps keep a constant size on screen at any image scale.
export const createMarkers = (points, className = "") =>
  createSvgElement("path", { d: points.map((point) => `M${point}h0`).join(""), class: className });
