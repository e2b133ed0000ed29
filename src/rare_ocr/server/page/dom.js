// HTML element helpers.

export const getElement = (id) => document.getElementById(id);

export const createElement = (tagName, properties = {}) => Object.assign(document.createElement(tagName), properties);
