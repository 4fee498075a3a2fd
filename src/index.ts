export * from './layout/index.js';
